"""Hard predictors give the same fit as clean ones, or an error that names the cause."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from support import IS_OLDEST_SKLEARN, assert_close, assert_same, cases, quietly, two_signals

NAMES = list("abcdef")
needs_rows = cases(lambda case: case.shrinks or not case.fits_wide)


@cases()
@pytest.mark.parametrize("offset", [1e9, 1e12])
def test_offset(case, X, y, offset):
    stored = X + offset
    model = case.make().fit(stored, y)
    assert_same(case.make().fit(stored - offset, y), stored - offset, model, stored)
    linear = (stored - model.mean_) @ model.components_.T
    assert_close(model.transform(stored)[:, :2], linear, 1e-13)


@cases(lambda case: case.unit_free)
@pytest.mark.parametrize(
    "scales", [np.logspace(-8, 8, 6), 1e160, 1e-160, np.logspace(-300, 300, 6)], ids=str
)
def test_column_scales(case, X, y, scales):
    clean, scaled = case.make().fit(X, y), case.make().fit(X * scales, y)
    assert_same(clean, X, scaled, X * scales)
    assert_close(scaled.transform(X * scales), clean.transform(X), 1e-10)


@cases()
@pytest.mark.parametrize("value", [0.0, 0.1, 1.0, 1e300])
def test_constant_column(case, X, y, value):
    padded = np.insert(X, 2, value, axis=1)
    model = case.make().fit(padded, y)
    assert_same(case.make().fit(X, y), X, model, padded)
    assert (model.components_[:, 2] == 0).all()
    assert (model.rank_, list(model.dropped_columns_), model.mean_[2]) == (6, [2], value)


@cases()
def test_all_columns_constant(case, y):
    with pytest.raises(ValueError, match="all columns of X are constant"):
        case.make().fit(np.full((len(y), 3), 0.1), y)


@cases(lambda case: case.drops_dependent)
@pytest.mark.parametrize("kind", ["duplicate", "sum", "one-hot", "sum at 1e9", "sum in float32"])
def test_redundant_column(case, X, y, kind):
    if kind == "one-hot":
        levels = np.eye(3)[np.random.default_rng(1).integers(3, size=len(y))]
        X, extra = np.c_[X, levels[:, :2]], levels[:, 2]
    else:
        X = {"sum at 1e9": X + 1e9, "sum in float32": X.astype(np.float32)}.get(kind, X)
        extra = X[:, 1] if kind == "duplicate" else X[:, 0] + X[:, 3]
    clean, model = case.make().fit(X, y), case.make().fit(np.c_[X, extra], y)
    assert_same(clean, X, model, np.c_[X, extra])
    assert (model.rank_, list(model.dropped_columns_)) == (X.shape[1], [X.shape[1]])
    assert getattr(model, "n_params_", None) == getattr(clean, "n_params_", None)


@cases(lambda case: case.drops_dependent)
def test_rank_tolerance_drops_a_rounded_sum(case, X, y):
    padded = np.c_[X, np.round(X[:, 0] + X[:, 1], 6)]
    kept = case.make().fit(padded, y)
    assert kept.rank_ == 7
    assert kept.condition_number_ > 1e6
    assert_same(case.make().fit(X, y), X, case.make(rank_tol=1e-4).fit(padded, y), padded)


@needs_rows
@pytest.mark.parametrize(("n", "p"), [(20, 50), (20, 19), (40, 30_000)])
def test_too_few_rows(case, n, p):
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match=rf"n = {n}\b.*rank {n - 1}\b.*Use more rows.*SIR"):
        case.unshrunk().fit(rng.standard_normal((n, p)), rng.standard_normal(n))


@needs_rows
def test_repeating_too_few_rows_does_not_help(case):
    X, y = two_signals(20, 50)
    with pytest.raises(ValueError, match=r"n = 20 distinct rows"):
        case.unshrunk().fit(np.repeat(X, 10, axis=0), np.repeat(y, 10))


@cases(lambda case: case.fits_wide)
def test_more_columns_than_rows(case):
    X, y = two_signals(40, 200)
    model = case.make().fit(X, y)
    assert model.rank_ == 200
    linear = model.transform(X)[:, : model.n_components_]
    assert_close(linear, (X - model.mean_) @ model.components_.T, 1e-12)
    if not case.takes("errors"):  # NLPFC's centre is weighted.
        assert_close(model.mean_, X.mean(axis=0), 1e-12)


@needs_rows
def test_many_columns_of_low_rank(case, X, y):
    wide = np.tile(X, 150)
    assert_same(case.make().fit(X, y), X, case.make().fit(wide, y), wide)


def with_gap(X, gap):
    if gap is pd.NA:
        frame = pd.DataFrame(X, columns=NAMES).astype("Float64")
        frame.iloc[[7, 300], 4] = gap
        frame.iloc[9, 1] = gap
        return frame
    X = X.astype(object if gap is None else float)
    X[[7, 300, 9], [4, 4, 1]] = gap
    return X


@cases()
@pytest.mark.parametrize("gap", [np.nan, np.inf, -np.inf, None, pd.NA], ids=str)
def test_missing_value(case, X, y, gap):
    clean = pd.DataFrame(X, columns=NAMES) if gap is pd.NA else X
    model, message = case.make(strict=True).fit(clean, y), r"X contains (NaN|inf).* row 7, column 4"
    with pytest.raises(ValueError, match=message):
        case.make(strict=True).fit(with_gap(X, gap), y)
    with pytest.raises(ValueError, match=message):
        model.transform(with_gap(X, gap))


@cases()
def test_missing_value_in_a_dropped_column_or_a_late_chunk(case):
    X, y = two_signals(70_000, 3)
    frame = pl.DataFrame(np.c_[X, np.ones(len(y))], schema=list("abcd"))
    model = case.make(strict=True).fit(frame, y)
    frame[69_001, "d"] = None
    for call in (model.transform, lambda frame: model.fit(frame, y)):
        with pytest.raises(ValueError, match=r"row 69001, column 3 \('d'\)"):
            call(frame)


@cases()
@pytest.mark.parametrize("dtype", [float, int])
def test_masked_array(case, X, y, dtype):
    X = (100 * X).astype(dtype)
    masked = np.ma.masked_array(X, mask=False)
    assert_same(case.make(strict=True).fit(X, y), X, case.make(strict=True).fit(masked, y), masked)
    masked[5, 2] = np.ma.masked
    with pytest.raises(ValueError, match=r"missing value at row 5, column 2"):
        case.make(strict=True).fit(masked, y)


@cases()
@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.astype(np.int16),
        lambda X: X.astype(object),
        lambda X: X.tolist(),
        lambda X: pd.DataFrame(X).astype("Int64"),
        lambda X: pd.DataFrame(X).astype({0: "float32", 1: "int8[pyarrow]", 5: bool}),
        lambda X: pl.DataFrame(X).cast({"column_0": pl.Decimal(9, 2), "column_5": pl.Boolean}),
    ],
    ids=["int16", "object", "list", "nullable", "mixed-pandas", "mixed-polars"],
)
def test_other_number_types(case, X, y, convert):
    X = np.c_[np.round(5 * X[:, :5]), X[:, 5] > 0]
    assert_same(case.make().fit(X, y), X, case.make().fit(convert(X), y), convert(X))


@cases()
@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("value", ["1.5", np.datetime64("2020-01-01")], ids=["text", "date"])
def test_column_that_is_not_numeric(case, X, y, library, value):
    frame = library.DataFrame({"a": X[:, 0], "b": X[:, 1], "odd": np.full(len(y), value)})
    with pytest.raises(ValueError, match=r"column 2 \('odd'\) of X holds"):
        case.make().fit(frame, y)


@cases()
@pytest.mark.parametrize("offset", [0, 1e4])
def test_float32(case, X, y, offset):
    single = (X + offset).astype(np.float32)
    double = single.astype(float)
    assert_same(case.make().fit(double, y), double, case.make().fit(single, y), single)


def memory_mapped(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


def packed_record_field(X, _):
    records = np.zeros(X.shape, dtype=[("flag", "u1"), ("value", "f8")])
    records["value"] = X
    return records["value"]


@cases()
@pytest.mark.parametrize(
    "arrange",
    [
        lambda X, _: np.asfortranarray(X),
        lambda X, _: X[::-1, ::-1].copy()[::-1, ::-1],
        lambda X, _: X[::-1].copy()[::-1],
        lambda X, _: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X, _: X.astype(">f8"),
        memory_mapped,
        packed_record_field,
    ],
    ids=["fortran", "negative", "rows-reversed", "strided", "big-endian", "mapped", "unaligned"],
)
def test_memory_layout(case, arrange, tmp_path):
    X, y = two_signals(p=11)
    arranged, response = arrange(X, tmp_path), y[::-1].copy()[::-1]
    arranged.flags.writeable = response.flags.writeable = False
    assert_same(case.make().fit(X, y), X, case.make().fit(arranged, response), arranged, 1e-12)
    np.testing.assert_array_equal(arranged, X)


@cases()
@pytest.mark.parametrize("library", [pd, pl])
def test_changed_columns_at_transform(case, X, y, library):
    def frame(names):
        return library.DataFrame(dict(zip(names, X.T, strict=False)))

    model = case.make().fit(frame("abcdef"), y)
    for names, message in [("bacdef", "same order"), ("abcdeg", "unseen.*\n- g"), ("abcde", "- f")]:
        if library is pl and IS_OLDEST_SKLEARN:
            message = "but the fit had|expecting 6 features"
        with pytest.raises(ValueError, match=message):
            model.transform(frame(names))


@cases()
def test_changed_unnamed_columns_at_transform(case, X, y):
    with pytest.raises(ValueError, match=r"5 features.*expecting 6"):
        case.make().fit(X, y).transform(X[:, :5])
    numbered = pd.DataFrame(X)
    with pytest.raises(ValueError, match="column 0 of X is '5', but the fit had '0'"):
        case.make().fit(numbered, y).transform(numbered.iloc[:, ::-1])


@cases()
def test_empty_or_unequal_shapes(case, X, y):
    for predictors, response, message in [
        (X[:0], y[:0], r"shape=\(0, 6\)"),
        (X[:1], y[:1], r"shape=\(1, 6\)"),
        (X[:, :0], y, r"shape=\(400, 0\)"),
        (X[:, 0], y, r"shape \(400,\)"),
        *[(X, y[:-1], r"y has length 399, but X has shape \(400, 6\)")] * case.uses_y,
    ]:
        with pytest.raises(ValueError, match=message):
            case.make().fit(predictors, response)


@cases()
def test_smallest_shapes(case, X, y):
    with quietly():
        assert case.make(n_components=1).fit_transform(X[:, :1], y).shape == (400, 1)
        assert case.make().fit_transform(X[:, :2], y).shape == (400, 2)
    model = case.make().fit(X, y)
    np.testing.assert_array_equal(model.transform(X[3:4]), model.transform(X)[3:4])


@cases()
def test_too_many_components(case, X, y):
    with pytest.raises(ValueError, match="maximum is 2, the rank of X"):
        case.make(n_components=3).fit(X[:, [0, 1, 0]], y)
    if case.takes("basis"):
        with pytest.raises(ValueError, match="maximum is 4, the size of the basis"):
            case.make(n_components=5).fit(X, y)


@cases(lambda case: case.affine)
def test_outlier_that_swamps_the_other_rows(case, X, y):
    X[17] = 1e30
    with pytest.raises(ValueError, match="extreme outlier at row 17"):
        case.make(strict=True).fit(X, y)


@cases(lambda case: case.unit_free)
def test_row_whose_reduction_overflows(case, X, y):
    model = case.make().fit(X * 1e-100, y)
    with pytest.raises(ValueError, match=r"row 0 .* overflows"):
        model.transform(X * 1e300)


@cases(lambda case: case.unit_free)
def test_coarse_float32_column_is_kept(case, X, y):
    """It has about 25 distinct values, and nothing else explains it."""
    X[:, 0] = 1e4 + 0.003 * np.random.default_rng(0).standard_normal(len(y))
    single, double = X.astype(np.float32), X.astype(np.float32).astype(float)
    assert_same(case.make().fit(double, y), double, case.make().fit(single, y), single)


@cases()
def test_odd_frames_and_lists(case, X, y):
    frame = pd.DataFrame(X, columns=[1.0, 2.0, 3.0, 4.0, 5.0, np.nan])
    assert_same(case.make(strict=True).fit(X, y), X, case.make(strict=True).fit(frame, y), frame)
    with pytest.raises(ValueError, match=r"column 1 \('nested'\) of X holds several values"):
        case.make(strict=True).fit(pl.DataFrame({"a": X[:, 0], "nested": X[:, 1:]}), y)
    with pytest.raises(ValueError, match="missing value at row 3, column 0"):
        case.make(strict=True).fit([np.ma.array(row, mask=i == 3) for i, row in enumerate(X)], y)
