"""Whole fits in grams, beside the NumPy reference and other libraries. Run it with `make bench`."""

import sys
from pathlib import Path

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from threadpoolctl import threadpool_info
from timing import best_time, extra_memory, gram, standard_data

import suffice
from suffice import _core

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from reference import bases, nlpfc, pfc

OURS = [suffice.PFC(1), suffice.PFC(), suffice.NLPFC(1), suffice.NLPFC()]


def deciles(y):
    return np.searchsorted(np.quantile(y, np.arange(1, 10) / 10), y)


PEERS = {
    "NumPy reference, PFC(1)": lambda X, y: pfc.pfc(X, bases.automatic(y), 1),
    "NumPy reference, NLPFC(1)": lambda X, y: nlpfc.nlpfc(X, bases.automatic(y), bases.hats(y), 1),
    "scikit-learn LDA, 10 slices": lambda X, y: LinearDiscriminantAnalysis(solver="eigen").fit(
        X, deciles(y)
    ),
}


def label(model):
    dimension = "" if model.n_components == "auto" else model.n_components
    return f"{type(model).__name__}({dimension})"


def compare(n, p):
    X, y = standard_data(n, p)
    unit = gram(X)
    print(f"\n{n:,} x {p}: 1 gram = {1e3 * unit:.0f} ms")
    print(f"{'':<30}{'ms':>8}{'grams':>8}{'extra memory / X':>18}")
    for model in OURS:
        share = extra_memory(lambda model=model: model.fit(X, y)) / X.nbytes
        seconds = best_time(lambda model=model: model.fit(X, y))
        print(f"{label(model):<30}{1e3 * seconds:>8.0f}{seconds / unit:>8.2f}{share:>18.1%}")
    for name, fit in PEERS.items():
        seconds = best_time(lambda fit=fit: fit(X, y), runs=2)
        print(f"{name:<30}{1e3 * seconds:>8.0f}{seconds / unit:>8.2f}")


def growth():
    X, y = standard_data(10_000_000, 50)
    print("\nTime at 10,000,000 x 50 over time at 1,000,000 x 50")
    for model in (suffice.PFC(1), suffice.NLPFC(1)):
        small, large = (
            best_time(lambda n=n, model=model: model.fit(X[:n], y[:n]), runs=3)
            for n in (10**6, 10**7)
        )
        print(f"{label(model):<30}{large / small:>8.1f}")


if __name__ == "__main__":
    blas = next(pool for pool in threadpool_info() if pool["user_api"] == "blas")
    print(f"suffice on {_core.simd_paths()[0]}; NumPy on {blas['internal_api']}", end=" ")
    print(f"({blas.get('architecture')}), {blas['num_threads']} threads")
    compare(1_000_000, 50)
    compare(200_000, 200)
    growth()
