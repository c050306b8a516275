"""Whatever it is given, an estimator returns finite numbers or refuses with a plain error."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import event, given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from properties.problems import seeds
from raw.samples import output
from suffice.errors import SufficeError
from support import ESTIMATORS, two_signals

DISTORTIONS = {
    "none": lambda a: a,
    "huge": lambda a: a * 1e200,
    "tiny": lambda a: a * 1e-200,
    "offset": lambda a: a + 1e12,
    "constant": np.ones_like,
    "rounded": np.round,
    "rare": lambda a: 1.0 * (a > 1.5),
    "skewed": lambda a: np.exp(8 * np.clip(a, -5, 5)),
    "outlier": lambda a: np.concatenate([a[:1] * 1e30, a[1:]]),
    "repeats": lambda a: a[np.arange(len(a)) % 3],
}
LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "reversed": lambda a: a[::-1, ::-1],
    "strided": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "float32": lambda a: a.astype(np.float32),
    "swapped": lambda a: a.astype(">f8"),
    "bool": lambda a: a > 0,
    "object": lambda a: a.astype(object),
}
ARGUMENTS = [0, 1, 2, 3, 40, -1, 0.5, 1e-300, 1e300, np.nan, np.inf, None, True, "auto", "?", ()]


def often_first(table):
    return st.just(next(iter(table))) | st.sampled_from(list(table))


@pytest.mark.parametrize("name", ESTIMATORS)
@given(
    seed=seeds,
    n=st.sampled_from([60, 300, 0, 1, 2, 3, 5, 12]),
    p=st.sampled_from([3, 1, 2, 9, 17]),
    distortions=st.tuples(*[often_first(DISTORTIONS)] * 4),
    layout=often_first(LAYOUTS),
    data=st.data(),
)
def test_finite_or_refused(name, seed, n, p, distortions, layout, data):
    rng = np.random.default_rng(seed)
    of_x, of_column, of_y, of_weights = (DISTORTIONS[key] for key in distortions)
    X = rng.standard_normal((n, p))
    y = X[:, 0] + rng.standard_normal(n)
    model = clone(ESTIMATORS[name])
    arguments = st.sampled_from(sorted(set(model.get_params()) - {"verbose"}))
    changes = data.draw(st.dictionaries(arguments, st.sampled_from(ARGUMENTS), max_size=1))
    with warnings.catch_warnings(action="ignore"):
        X[:, -1] = of_column(X[:, -1])
        X, y = LAYOUTS[layout](of_x(X)), of_y(y)
        if name == "SufficientClassifier":
            y = y > 0
        weights = None if distortions[3] == "none" else 2 * abs(of_weights(rng.standard_normal(n)))
        try:
            model.set_params(**changes).fit(X, y, sample_weight=weights)
            result = (model.predict if hasattr(model, "predict") else model.transform)(X)
        except SufficeError as error:
            refusal = str(error)
        else:
            assert np.isfinite(np.asarray(result, dtype=float)).all()
            event("fitted")
            return
    assert len(refusal.split()) > 3
    assert "`" not in refusal


@pytest.mark.parametrize("layout", sorted(set(LAYOUTS) - {"bool"}))
@pytest.mark.parametrize("name", ESTIMATORS)
def test_clean_input_fits(name, layout):
    X, y = two_signals(300, 3)
    X, y = LAYOUTS[layout](X), y[::-1] if layout == "reversed" else y
    model = clone(ESTIMATORS[name]).fit(X, y > 0 if name == "SufficientClassifier" else y)
    result = (model.predict if hasattr(model, "predict") else model.transform)(X)
    assert np.ptp(np.asarray(result, dtype=float)) > 0


COLUMNS = {
    "numbers": lambda rng, n: rng.standard_normal(n),
    "gaps": lambda rng, n: np.where(rng.random(n) < 0.4, np.nan, rng.standard_normal(n)),
    "one value": lambda rng, n: np.where(np.arange(n) == 0, 0.1, np.nan),
    "constant with gaps": lambda rng, n: np.where(rng.random(n) < 0.3, np.nan, 0.1),
    "empty": lambda rng, n: np.full(n, np.nan),
    "codes": lambda rng, n: np.where(rng.random(n) < 0.03, -1e300, rng.standard_normal(n)),
    "infinite": lambda rng, n: np.where(rng.random(n) < 0.02, np.inf, rng.standard_normal(n)),
    "text": lambda rng, n: rng.choice(["a", "b", " b", "", None], n),
    "many levels": lambda rng, n: pd.Categorical(rng.integers(40, size=n)),
    "no level": lambda rng, n: pd.Series([None] * n, dtype="string"),
    "flags": lambda rng, n: rng.choice([True, False, None], n),
}


@pytest.mark.parametrize("name", ESTIMATORS)
@given(
    seed=seeds,
    n=st.sampled_from([300, 60, 0, 1, 2, 5, 12]),
    kinds=st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=4),
    weighted=st.booleans(),
    streamed=st.booleans(),
)
def test_a_table_is_fitted_or_refused(name, seed, n, kinds, weighted, streamed):
    rng, model = np.random.default_rng(seed), clone(ESTIMATORS[name])
    X = pd.DataFrame({f"c{j}": COLUMNS[kind](rng, n) for j, kind in enumerate(kinds)})
    y, weights = rng.standard_normal(n), rng.integers(3, size=n) / (1 + seed % 2 * 0.3)
    y = y > 0 if name == "SufficientClassifier" else y
    streams = streamed and hasattr(model, "partial_fit")
    with warnings.catch_warnings(action="ignore"):
        try:
            for rows in np.array_split(np.arange(n), 3 if streams else 1):
                fit = model.partial_fit if streams else model.fit
                fit(X.iloc[rows], y[rows], sample_weight=weights[rows] if weighted else None)
            result = output(model, X)
        except (SufficeError, NotFittedError):
            return
    assert np.isfinite(result).all()
    event("fitted")
