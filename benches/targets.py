"""The headline cases, in grams, beside their targets."""

import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
from timing import best_time, gram, standard_data

import suffice
from suffice import _core

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from reference import bases, nlpfc

PATHS = [path for path in _core.simd_paths() if path != "portable"] or ["portable"]


def row(label, call, unit, target):
    """The call and its unit take turns, so that a slow spell of the machine spoils neither."""
    ratios = []
    for path in PATHS:
        os.environ["SUFFICE_SIMD"] = path
        ours, theirs = np.min([[best_time(call, 4), best_time(unit, 4)] for _ in range(3)], axis=0)
        ratios.append(ours / theirs)
    del os.environ["SUFFICE_SIMD"]
    cells = "".join(f"{ratio:>10.2f}" for ratio in ratios)
    print(f"{label:<44}{target:>8}{cells}{'' if ratios[0] <= target else '  missed'}", flush=True)


def fit(name, X, y, d=1, **options):
    return partial(getattr(suffice, name)(d, **options).fit, X, y)


def shape(n, p):
    X, y = standard_data(n, p)
    print(
        f"\n{f'{n:,} x {p}: 1 gram = {1e3 * gram(X):.3g} ms':<44}{'target':>8}"
        + "".join(f"{path:>10}" for path in PATHS)
    )
    return X, y, lambda: X.T @ X


def main_shape(n, p):
    X, y, unit = shape(n, p)
    for form, rows, target in [
        ("", X, 0.6),
        (", Fortran order", np.asfortranarray(X), 1),
        (", float32", X.astype(np.float32), 1),
    ]:
        for name in ("SIR", "PFC"):
            row(name + form, fit(name, rows, y), unit, target)
    for name in ("SAVE", "DR", "LAD") * (p == 50):
        row(name, fit(name, X, y), unit, 1.5)
    row("NLPFC", fit("NLPFC", X, y), unit, 4)
    row("NLPFC, automatic dimension", fit("NLPFC", X, y, "auto"), unit, 6)
    sir = fit("SIR", X, y)()
    row(
        "SIR's transform, over NumPy's product",
        partial(sir.transform, X),
        lambda: X @ sir.components_.T,
        1.2,
    )
    row("NLPFC's transform", partial(fit("NLPFC", X, y)().transform, X), unit, 1)
    for name in ("SIR", "PFC", "NLPFC") * (p == 50):
        row(
            f"{name}, two threads over one",
            fit(name, X, y, n_threads=2),
            fit(name, X, y, n_threads=1),
            round(1 / 1.7, 2),
        )


if __name__ == "__main__":
    main_shape(1_000_000, 50)
    main_shape(200_000, 200)
    for size, target in [((20_000, 1000), 1.5), ((1_000_000, 10), 2.5)]:
        X, y, unit = shape(*size)
        row("SIR", fit("SIR", X, y), unit, target)
    X, y, _ = shape(500, 10)
    row(
        "NLPFC, over its NumPy twin",
        fit("NLPFC", X, y),
        lambda: nlpfc.nlpfc(X, bases.automatic(y), bases.hats(y), 1),
        0.25,
    )
