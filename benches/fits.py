"""Whole fits in grams, beside the NumPy reference and other libraries. Run it with `make bench`."""

import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from statsmodels.regression import dimred
from threadpoolctl import threadpool_info
from timing import best_time, extra_memory, gram, standard_data

import suffice
from suffice import _core

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from reference import bases, nlpfc, pfc

METHODS = ["PFC", "NLPFC", "SIR", "PIR", "SAVE", "DR", "PHD", "IHT", "IRE", "PC", "LAD", "CORE"]


def deciles(y):
    return np.searchsorted(np.quantile(y, np.arange(1, 10) / 10), y)


PEERS = {
    "NumPy reference, PFC(1)": lambda X, y: pfc.pfc(X, bases.automatic(y), 1),
    "NumPy reference, NLPFC(1)": lambda X, y: nlpfc.nlpfc(X, bases.automatic(y), bases.hats(y), 1),
    "statsmodels SIR": lambda X, y: dimred.SIR(y, X).fit(slice_n=len(y) // 10),
    "statsmodels SAVE": lambda X, y: dimred.SAVE(y, X).fit(slice_n=len(y) // 4),
    "statsmodels PHD": lambda X, y: dimred.PHD(y, X).fit(resid=True),
    "scikit-learn LDA, 10 slices": lambda X, y: LinearDiscriminantAnalysis(solver="eigen").fit(
        X, deciles(y)
    ),
}


def compare(n, p):
    X, y = standard_data(n, p)
    unit = gram(X)
    print(f"\n{n:,} x {p}: 1 gram = {1e3 * unit:.0f} ms")
    print(f"{'':<30}{'ms':>8}{'grams':>8}{'with automatic d':>18}{'extra memory / X':>18}")
    for name in METHODS:
        given, default = (partial(getattr(suffice, name)(*d).fit, X, y) for d in ([1], []))
        share = max(extra_memory(given), extra_memory(default)) / X.nbytes
        seconds, automatic = best_time(given, runs=5), best_time(default, runs=3) / unit
        print(
            f"{name:<30}{1e3 * seconds:>8.0f}{seconds / unit:>8.2f}{automatic:>18.2f}{share:>18.1%}"
        )
    for name, fit in PEERS.items():
        seconds = best_time(partial(fit, X, y), runs=2)
        print(f"{name:<30}{1e3 * seconds:>8.0f}{seconds / unit:>8.2f}")


def prediction():
    X, y = standard_data(1_000_000, 50)
    unit = gram(X)
    print("\nGrams of the training array to predict 100,000 rows, trained on 1,000,000 x 50")
    print(f"{'':<30}{'fit':>8}{'means':>8}{'quantiles':>12}")
    for rule in ("inverse", "forward"):
        model, new = suffice.SufficientRegressor(rule=rule), X[:100_000]
        calls = (
            partial(model.fit, X, y),
            partial(model.predict, new),
            partial(model.predict_quantiles, new, [0.05, 0.95]),
        )
        fit, means, quantiles = (best_time(call, runs=2) / unit for call in calls)
        print(f"{rule:<30}{fit:>8.1f}{means:>8.2f}{quantiles:>12.2f}")


def growth():
    X, y = standard_data(10_000_000, 50)
    print("\nTime at 10,000,000 x 50 over time at 1,000,000 x 50")
    for name in ("PFC", "NLPFC"):
        fit = getattr(suffice, name)(1).fit
        small, large = (best_time(partial(fit, X[:n], y[:n]), runs=3) for n in (10**6, 10**7))
        print(f"{name:<30}{large / small:>8.1f}")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "no evidence")
    blas = next(pool for pool in threadpool_info() if pool["user_api"] == "blas")
    print(f"suffice on {_core.simd_paths()[0]}; NumPy on {blas['internal_api']}", end=" ")
    print(f"({blas.get('architecture')}), {blas['num_threads']} threads")
    compare(1_000_000, 50)
    compare(200_000, 200)
    prediction()
    growth()
