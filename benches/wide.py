"""Fits with more columns than rows, beside NumPy and scikit-learn. Run it with `make bench`."""

import sys
import warnings
from functools import partial
from pathlib import Path

from sklearn.linear_model import MultiTaskLassoCV
from sklearn.model_selection import PredefinedSplit
from timing import best_time, extra_memory, standard_data

from suffice import PC, PFC, SIR, GeneralizedPFC, Screen, SparsePFC

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from reference import bases, wide


def shrinkage():
    X, y = standard_data(200, 20_000)
    unit = best_time(lambda: X @ X.T)
    print(f"\n200 x 20,000: X @ X.T takes {1e3 * unit:.1f} ms")
    print(f"{'':<46}{'ms':>8}{'units':>8}{'extra memory / X':>18}")
    for model in (
        PFC(1),
        PFC(),
        SIR(1),
        Screen(),
        PC(1),
        PFC(1, covariance="factor"),
        SparsePFC(1),
        GeneralizedPFC(1),
    ):
        fit = partial(model.fit, X, y)
        share, seconds = extra_memory(fit) / X.nbytes, best_time(fit)
        print(f"{model!s:<46}{1e3 * seconds:>8.1f}{seconds / unit:>8.1f}{share:>18.0%}")


def lasso():
    X, y = standard_data(200, 1000)
    model = SparsePFC(1)
    ours = best_time(partial(model.fit, X, y))
    Z, F, _, folds = wide.sparse_problem(X, bases.automatic(y))
    peers = (
        MultiTaskLassoCV(alphas=model.penalties_, cv=PredefinedSplit(folds), n_jobs=jobs)
        for jobs in (1, -1)
    )
    theirs = min(best_time(partial(peer.fit, Z, F)) for peer in peers)
    print(f"\n200 x 1,000, with {len(model.penalties_)} penalties and the same 5 folds")
    print(f"SparsePFC(1): {1e3 * ours:.1f} ms")
    print(f"MultiTaskLassoCV: {1e3 * theirs:.1f} ms, which is {theirs / ours:.1f} times as long")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "no evidence|no column")
    shrinkage()
    lasso()
