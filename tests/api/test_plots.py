"""Plots draw the right numbers, carry names as plain text, and take axes."""

import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot

import suffice
from suffice import NLPFC, PFC, SIR, datasets, plot
from suffice.basis import Polynomial
from support import assert_close, cases, two_signals

NAMES = ["$\\broken{$", "b", "c", "d", "e", "f"]


def render(panels):
    """Drawing fails on a name that is read as mathematics."""
    np.ravel(panels)[0].figure.canvas.draw()
    return panels


@cases()
def test_summary_plots_y_against_the_reduction(case, X, y):
    model = case.make().fit(X, y)
    panels = render(plot.summary(model, X, pd.Series(y, name=NAMES[0])))
    for axes, column in zip(panels, model.transform(X).T, strict=True):
        np.testing.assert_array_equal(axes.collections[0].get_offsets(), np.c_[column, y])
        assert axes.get_ylabel() == NAMES[0]


def test_classes_get_colours_and_marks_or_boxes(X, y):
    labels = np.where(y > 0, NAMES[0], "_low")
    model = suffice.SufficientClassifier().fit(X, labels)
    (axes,) = render(plot.summary(model, X, labels))
    assert [text.get_text() for text in axes.get_legend().get_texts()] == [NAMES[0], "_low"]
    assert [len(marks.get_offsets()) for marks in axes.collections] == [sum(y > 0), sum(y <= 0)]
    for panels in (
        plot.summary(model, X, labels, kind="box"),
        plot.inverse_response(model, X, labels),
        plot.diagnostics(model, X, labels),
    ):
        assert [tick.get_text() for tick in render(panels)[0].get_xticklabels()] == [
            NAMES[0],
            "_low",
        ]


def test_inverse_response_draws_the_fitted_basis(X, y):
    frame = pd.DataFrame(X, columns=NAMES)
    panels = plot.inverse_response(
        PFC(basis=Polynomial(2)).fit(frame, y), frame, y, columns=[0, "c"]
    )
    for axes, j in zip(render(panels), [0, 2], strict=True):
        grid, curve = axes.lines[0].get_data()
        assert_close(curve, np.polyval(np.polyfit(y, X[:, j], 2), grid), 1e-10)
        assert axes.get_ylabel() == NAMES[j]
    steps = plot.inverse_response(SIR(n_slices=4).fit(X, y), X, y)[0].lines[0].get_ydata()
    assert len(np.unique(steps.round(10))) == 4


def test_plots_of_results(X, y):
    frame, (_, given) = pd.DataFrame(X, columns=NAMES), pyplot.subplots()
    test = suffice.dimension_test(PFC(), X, y, method="bic")
    assert plot.dimension(test, ax=given) is given
    np.testing.assert_array_equal(given.lines[0].get_ydata(), test.criterion)
    assert render(plot.dimension(suffice.dimension_test(PFC(), X, y))).get_yscale() == "log"
    result = suffice.bootstrap(SIR(2), frame, y)
    axes = render(plot.loadings(result, scale=frame.std()))[1]
    assert [tick.get_text() for tick in axes.get_yticklabels()] == NAMES
    assert_close(
        axes.collections[1].get_offsets()[:, 0], result.components[1] * X.std(axis=0, ddof=1), 1e-14
    )


@pytest.mark.parametrize("options", [{}, {"errors": "per-row"}, {"scale": "constant"}])
def test_diagnostics_show_an_outlier(options, X, y):
    X[9] += 100
    weights = render(plot.diagnostics(NLPFC(2, strict=True, **options).fit(X, y), X, y))[
        0
    ].collections[0]
    assert weights.get_offsets()[:, 1].argmin() == 9


def test_many_rows_are_sampled_and_said_to_be():
    X, y = two_signals(200_000)
    axes = plot.summary(PFC(1).fit(X, y), X, y)[0]
    assert (len(axes.collections[0].get_offsets()), axes.get_title("right")) == (
        4000,
        "thinned from 200,000 rows",
    )


def test_refusals(X, y, monkeypatch):
    model = PFC(2).fit(X, y)
    with pytest.raises(ValueError, match=r"2 panel.*holds 1"):
        plot.summary(model, X, y, ax=pyplot.subplots()[1])
    with pytest.raises(ValueError, match="y has length 399"):
        plot.summary(model, X, y[1:])
    with pytest.raises(TypeError, match="are for NLPFC"):
        plot.diagnostics(model, X, y)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        plot.summary(model, X, y)


@pytest.mark.parametrize("name", datasets.__all__)
def test_generators_are_seeded(name):
    make = getattr(datasets, name)
    (X, y, *_), again, other = make(30, 27), make(30, 27), make(30, 27, random_state=1)
    assert (X.shape, len(y)) == ((30, 27), 30)
    assert np.array_equal(X, again[0])
    assert not np.array_equal(X, other[0])


def test_running_median_ignores_the_order_of_tied_rows():
    X = np.repeat([[0.0], [1.0]], 500, axis=0)
    y = X[:, 0] + np.random.default_rng(0).normal(size=1000)
    model, order = SIR(1).fit(X, y), np.argsort(y)
    lines = [plot.summary(model, X[rows], y[rows])[0].lines[0] for rows in (order, slice(None))]
    assert_close(lines[0].get_ydata(), lines[1].get_ydata(), 1e-12)


def test_thinning_keeps_a_rare_class():
    X = np.random.default_rng(0).normal(size=(100_000, 3))
    y = np.where(np.arange(len(X)) < 10, 2, X[:, 0] > 0)
    assert len(plot.summary(SIR(2).fit(X, y), X, y)[0].collections[2].get_offsets()) == 10


def test_plots_match_columns_by_name():
    X, y = datasets.make_joint_t()
    frame = pd.DataFrame(X * [1, 10, 100, 1000, 1], columns=list("abcde"))
    model = NLPFC(1).fit(frame, y)
    result = suffice.bootstrap(model, frame, y, n_resamples=20)
    points = plot.loadings(result, scale=frame.std()[::-1])[0].collections[1].get_offsets()
    assert_close(np.asarray(points[:, 0]), result.components[0] * frame.std().to_numpy(), 1e-12)
    with pytest.raises(ValueError, match="feature"):
        plot.diagnostics(model, frame[["c", "d"]], y)


def test_a_classifier_is_drawn_by_class_whatever_its_reducer():
    X, y = datasets.make_variance_only()
    model = suffice.SufficientClassifier(suffice.PC(2)).fit(X, y)
    assert len(plot.summary(model, X, y)[0].collections) == 2


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_classes_are_drawn_in_the_order_of_their_type(library, X, y):
    levels = ["low", "mid", "high"]
    labels = np.array(levels)[np.digitize(y, [-1, 1])]
    given = (
        pd.Series(pd.Categorical(labels, levels, ordered=True))
        if library == "pandas"
        else pl.Series(labels, dtype=pl.Enum(levels))
    )
    model = NLPFC(1).fit(X, given)
    boxes, scales = plot.inverse_response(model, X, given)[0], plot.diagnostics(model, X, given)[1]
    for axes in boxes, scales:
        assert [tick.get_text() for tick in axes.get_xticklabels()] == levels
    medians = [line.get_ydata()[0] for line in boxes.lines if line.get_linewidth() == 2]
    assert_close(medians, [np.median(X[labels == level, 0]) for level in levels], 1e-14)
    np.testing.assert_array_equal(scales.lines[0].get_ydata(), model.scale_[[1, 2, 0]])


def test_inverse_response_uses_given_edges_and_needs_no_covariates(X, y):
    model = SIR(1, slice_edges=[-1.5, 1.7]).fit(X[:, :5], y, covariates=X[:, 5])
    grid, steps = plot.inverse_response(model, X[:, :5], y)[0].lines[0].get_data()
    means = [X[np.digitize(y, [-1.5, 1.7]) == k, 0].mean() for k in range(3)]
    assert_close(steps, np.take(means, np.digitize(grid, [-1.5, 1.7])), 1e-10)
