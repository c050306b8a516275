"""When shrinkage starts, and the inputs and errors of covariates, selection and families."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import suffice
from suffice import PFC, SIR, GeneralizedPFC, Screen, SparsePFC
from support import IS_OLDEST_SKLEARN, assert_close, cases, quietly, two_signals

adjusting = pytest.mark.parametrize(
    "model", [PFC(2), PFC(2, shrinkage=0.3), PFC(2, covariance="factor"), SIR(2), Screen()], ids=str
)


@pytest.fixture
def g(X, y):
    return np.random.default_rng(1).standard_normal((len(y), 2)) + np.c_[y, X[:, 3]] / 2


def outcome(model, X, y, g, **options):
    fitted = clone(model).fit(X, y, covariates=g, **options)
    return fitted.scores_ if isinstance(fitted, Screen) else fitted.transform(X, covariates=g)


@pytest.mark.parametrize(("n", "shrunk"), [(44, True), (45, False)])
def test_shrinkage_starts_below_two_rows_per_column(n, shrunk):
    X, y = two_signals(n, 20)
    for rows in (np.arange(n), np.repeat(np.arange(n), 5)):
        model = PFC(1).fit(np.c_[X, np.ones(n)][rows], y[rows])
        assert (model.shrinkage_ > 0) == shrunk
        assert [value is None for value in (model.loglik_, model.bic_, model.covariance_)] == [
            shrunk
        ] * 3


def test_a_contingency_table_is_not_taken_for_repeats():
    rng = np.random.default_rng(0)
    level = rng.integers(12, size=3000)
    X, y = np.eye(12)[level], rng.random(3000) < np.clip(level / 4 - 1, 0, 1)
    cells, counts = np.unique(np.c_[X, y], axis=0, return_counts=True)
    for model in PFC().fit(X, y), PFC().fit(cells[:, :-1], cells[:, -1], sample_weight=counts):
        assert (model.shrinkage_, model.dimension_) == (0, 1)


@pytest.mark.parametrize("model", [PFC(1), SIR(1)], ids=str)
def test_classical_tests_are_refused_after_shrinkage(model):
    X, y = two_signals(40, 25)
    assert suffice.dimension_test(model, X, y).name == "the rotation test"
    for method in ("chi-square", "bic", "permutation"):
        with pytest.raises(ValueError, match="not valid after shrinkage"):
            suffice.dimension_test(model, X, y, method=method)
    with pytest.raises(ValueError, match="not valid after shrinkage"):
        suffice.coordinate_test(model, X, y)
    assert len(suffice.coordinate_test(clone(model).set_params(shrinkage=0), X, y).pvalue) == 25
    with pytest.raises(ValueError, match="inverse rule needs"):
        suffice.SufficientRegressor(model, rule="inverse").fit(X, y)


@pytest.mark.parametrize("n", [30, 50])
def test_the_bootstrap_keeps_the_shrinkage_of_the_fit(n):
    X, y = two_signals(n, 20)
    fixed = PFC(1, shrinkage=PFC(1).fit(X, y).shrinkage_)
    first, second = (suffice.bootstrap(model, X, y, n_resamples=10) for model in (PFC(1), fixed))
    np.testing.assert_array_equal(first.samples, second.samples)


@pytest.mark.parametrize(
    "model", [PFC(), SIR(), PFC(1, covariance="factor"), SparsePFC(1), GeneralizedPFC(1)], ids=str
)
def test_threads_change_no_bit_of_a_wide_fit(model):
    rng = np.random.default_rng(0)
    y = rng.standard_normal(50)
    X = rng.standard_normal((50, 5000)) + np.outer(y, np.arange(5000) < 300)
    one, many = (clone(model).set_params(n_threads=count).fit(X, y) for count in (1, 5))
    np.testing.assert_array_equal(one.components_, many.components_)
    X[[7, 3, 3], [10, 4000, 4500]] = np.inf
    with pytest.raises(ValueError, match="row 3, column 4000"):
        many.fit(X, y)


@adjusting
@pytest.mark.parametrize(
    "recode",
    [
        lambda g: g * [1e-150, 1e150],
        lambda g: np.c_[g, np.ones(len(g)), g.sum(axis=1)],
        lambda g: pd.DataFrame(g, columns=["age", "dose"]),
        lambda g: pl.DataFrame(g),
        lambda g: (g @ [[1, 2], [3, 4]] + 100).tolist(),
    ],
    ids=["scales", "redundant", "pandas", "polars", "affine"],
)
def test_only_the_span_of_the_covariates_matters(model, X, y, g, recode):
    assert_close(outcome(model, X, y, recode(g)), outcome(model, X, y, g), 1e-9)


@adjusting
def test_hard_columns_with_covariates(model, X, y, g):
    clean = outcome(model, X, y, g)
    assert_close(outcome(model, X * np.logspace(-200, 200, 6), y, g), clean, 1e-9)
    assert_close(outcome(model, X + g @ np.full((2, 6), 50), y, g), clean, 1e-9)
    padded = clone(model).fit(np.c_[X, 3 * g[:, 0] + 1e6], y, covariates=g)
    assert list(padded.dropped_columns_) == [6]
    assert_close(outcome(model, X, y, np.ones(len(y))), outcome(model, X, y, None), 1e-12)


@adjusting
def test_weights_with_covariates(model, X, y, g):
    weights = np.random.default_rng(0).integers(3, size=len(y))
    rows = np.repeat(np.arange(len(y)), weights)
    weighted = outcome(model, X, y, g, sample_weight=weights)
    assert_close(
        weighted if weighted.ndim == 1 else weighted[rows],
        outcome(model, X[rows], y[rows], g[rows]),
        1e-9,
    )


@adjusting
def test_bad_covariates(model, X, y, g):
    gap, labels = g.copy(), np.digitize(y, [-1, 0, 1])
    gap[5, 1] = np.nan
    for response, covariates, message in [
        (y, gap, "covariates contains NaN.* row 5, column 1"),
        (y, g[1:], "covariates has length 399"),
        (
            y,
            pd.DataFrame({"batch": labels.astype(str)}),
            r"column 0 \('batch'\) of covariates holds",
        ),
        (y, np.c_[g, 2 * y + g[:, 0]], "explain y"),
        (y, y.astype(np.float32), "explain y"),
        (labels.astype(str), labels == 2, "explain y"),
        (y, X, "explain every column of X"),
    ]:
        with pytest.raises(ValueError, match=message):
            clone(model).set_params(strict=True).fit(X, response, covariates=covariates)


@pytest.mark.parametrize("kind", [PFC, SIR])
def test_covariates_at_transform(kind, X, y, g):
    frame = pd.DataFrame(g, columns=["age", "dose"])
    model = pickle.loads(pickle.dumps(kind(1).fit(X, y, covariates=frame)))
    assert len(suffice.plot.summary(model, X, y, covariates=g)) == 1
    for covariates, message in [
        (None, r"fitted with 2 covariate\(s\), but 0 were given"),
        (g[:, 0], "but 1 were given"),
        (g[:9], "covariates has length 9"),
        (frame[["dose", "age"]], "covariates is 'dose', but the fit had 'age'"),
        (frame.mask(frame > 2, np.inf), "covariates contains infinity"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.transform(X, covariates=covariates)
    with pytest.raises(ValueError, match=r"fitted with 0 covariate"):
        model.fit(X, y).transform(X, covariates=g)


def test_other_methods_refuse_covariates(X, y, g):
    with pytest.raises(ValueError, match="covariates is not available"):
        suffice.dimension_test(suffice.SAVE(), X, y, covariates=g)
    with pytest.raises(ValueError, match="Add the groups' indicators"):
        SIR().fit(X, y, groups=y > 0, covariates=g)


def test_covariates_are_routed_through_a_pipeline(X, y, g):
    kept = Screen().fit_transform(X, y, covariates=g)
    reduced = PFC(1).fit_transform(kept, y, covariates=g)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(Screen(), PFC(1), LinearRegression())
        predicted = pipeline.fit(X, y, covariates=g).predict(X, covariates=g)
        if not IS_OLDEST_SKLEARN:
            scores = cross_val_score(pipeline, X, y, params={"covariates": g}, error_score="raise")
            assert scores.min() > 0.5
    assert_close(predicted, LinearRegression().fit(reduced, y).predict(reduced), 1e-12)


def test_screening_that_keeps_nothing_says_so(y):
    noise = np.random.default_rng(3).standard_normal((len(y), 30))
    with pytest.warns(UserWarning, match="no column passes screening"):
        model = Screen(1e-6).fit(pd.DataFrame(noise), y)
    assert model.transform(pd.DataFrame(noise)).shape == (len(y), 0)
    assert "no column passes" in str(model.summary(show=False))


def test_screening_hard_columns(X, y):
    model = Screen().fit(np.c_[np.ones(len(y)), X * np.logspace(-200, 200, 6)], y)
    np.testing.assert_allclose(model.qvalues_, np.r_[1, Screen().fit(X, y).qvalues_], rtol=1e-9)
    with pytest.raises(ValueError, match=r"X contains infinity.* row 0, column 0"):
        model.transform(np.c_[np.full(len(y), np.inf), X])


def test_sparse_fit_keeps_one_of_two_equal_columns(X, y):
    model = SparsePFC(2).fit(np.c_[X, X], y)
    assert_close(model.transform(np.c_[X, X]), SparsePFC(2).fit_transform(X, y), 1e-9)
    assert model.support_.max() < 6


def test_sparse_fit_to_a_contingency_table():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(5000, 3))
    y = rng.random(5000) < 0.4 + 0.1 * X[:, 0] + 0.1 * X[:, 2]
    model = SparsePFC().fit(X, y)
    assert model.dimension_ == 1
    assert suffice.subspace_angle(model.components_[0], [1, 0, 1]) < 20


def test_sparse_fit_on_noise():
    rng = np.random.default_rng(0)
    with quietly():
        fits = [
            SparsePFC().fit(rng.standard_normal((80, 300)), rng.standard_normal(80))
            for _ in range(40)
        ]
    assert np.mean([fit.dimension_ == 0 for fit in fits]) >= 0.8
    assert all(fit.components_.any() for fit in fits)


@pytest.mark.parametrize(
    ("family", "value"), [("bernoulli", 2), ("genotype", 0.5), ("poisson", -1), ("poisson", 1.5)]
)
def test_value_outside_its_family(X, y, family, value):
    binary = pd.DataFrame((X > 0).astype(float), columns=list("abcdef"))
    model = GeneralizedPFC(1, family=family).fit(binary, y)
    binary.iloc[9, 2] = value
    for call in (model.transform, lambda frame: model.fit(frame, y)):
        with pytest.raises(
            ValueError, match=rf"holds {value} at row 9, column 2 \('c'\).*{family}"
        ):
            call(binary)


def test_dimension_of_wide_and_of_overdispersed_columns():
    rng, y = np.random.default_rng(0), np.arange(100) % 4
    chances = np.where(np.arange(1000) // 10 == y[:, None], 0.95, 0.3)
    X = rng.random((100, 1000)) < chances
    assert [
        model.fit(X, y).dimension_ for model in (GeneralizedPFC(), PFC(covariance="diagonal"))
    ] == [3, 3]
    with pytest.warns(UserWarning, match="no evidence"):
        GeneralizedPFC(family="poisson").fit(
            rng.negative_binomial(2, 0.1, (500, 10)), rng.random(500)
        )


@pytest.mark.parametrize(
    "model",
    [GeneralizedPFC(1), PFC(1, covariance="factor"), SparsePFC()],
    ids=str,
)
def test_exactly_equal_class_means_give_no_zero_direction(model):
    X, y = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (8, 1)), np.arange(32) // 4 % 2
    with pytest.raises(ValueError, match="mean of X does not change with y at all"):
        model.fit(X, y)


def test_sparse_fit_finds_an_exact_relation_in_few_rows():
    samples = np.random.default_rng(0).standard_normal((10, 20, 50))
    assert all(SparsePFC().fit(X, X[:, 0]).get_support()[0] for X in samples)


def test_intervals_after_shrinkage_hold_the_estimate():
    rng = np.random.default_rng(0)
    y = rng.standard_normal(50)
    spread = suffice.bootstrap(
        PFC(1), rng.standard_normal((50, 500)) + np.outer(y, np.arange(500) < 8), y
    )
    assert (spread.lower < spread.components).all()
    assert (spread.components < spread.upper).all()


def test_families_are_guessed_but_never_as_counts(X, y):
    columns = np.c_[X[:, 0] > 0, np.digitize(X[:, 1], [0, 2]), np.round(X[:, 2] ** 2), X[:, 3]]
    assert GeneralizedPFC(1).fit(columns, y).families_ == [
        "bernoulli",
        "genotype",
        "normal",
        "normal",
    ]


def test_a_separating_column_has_a_modest_coefficient(X, y):
    model = GeneralizedPFC(1).fit(np.c_[X[:200] > 0, y[:200] > 0], y[:200])
    assert 2 < model.components_[0, -1] < 6


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (suffice.LAD(shrinkage=2), "shrinkage must be"),
        (PFC(shrinkage=0.1, covariance="diagonal"), "unless the covariance is unstructured"),
        (PFC(covariance="factor", n_factors=6), "n_factors=6 is too large"),
        (Screen(0), "fdr must be"),
        (SparsePFC(penalty=2), "penalty=2 must choose at least 1"),
        (GeneralizedPFC(1, family="poisson", ising=True), "'bernoulli' in the Ising model"),
    ],
    ids=str,
)
def test_bad_settings(X, y, model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


def test_the_ising_model_needs_its_dimension(X, y):
    with pytest.raises(ValueError, match="n_components must be a number in the Ising model"):
        GeneralizedPFC(ising=True).fit(X > 0, y)


def test_the_level_of_a_wide_generalized_test():
    test = suffice.dimension_test(GeneralizedPFC(), *two_signals(24, 30), level=0.2)
    assert test.level == 0.2


@cases(lambda case: case.fits_wide and case.uses_y)
@pytest.mark.parametrize("by_weight", [False, True])
def test_repeated_noise_has_dimension_zero(case, by_weight):
    found = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X, y = rng.standard_normal((30, 20)), rng.standard_normal(30)
        data = (X, y, np.full(30, 2)) if by_weight else (X.repeat(2, 0), y.repeat(2))
        with quietly():
            found += case.make(n_components="auto").fit(*data).dimension_ > 0
    # At level 5%, more than 6 of 40 has probability 0.003.
    assert found <= 6
