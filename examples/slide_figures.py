"""Redraws the experiments in Cook's 2008 slides. Usage: python slide_figures.py FOLDER [RUNS]"""

import sys
from pathlib import Path

import numpy as np
from matplotlib import pyplot

import suffice
from suffice import datasets, plot

STYLES = [("#0072B2", "o"), ("#E69F00", "^"), ("#009E73", "s"), ("#000000", "D")]


def draw_lines(axes, x, curves, **labels):
    for (name, values), (colour, marker) in zip(curves.items(), STYLES, strict=False):
        axes.plot(x, values, color=colour, marker=marker, label=name)
    axes.set(**labels)
    axes.legend()


def angle_against_a(runs):
    def mean_angle(method, a):
        samples = (datasets.make_trend_and_parabola(a=a, random_state=seed) for seed in range(runs))
        fits = (method(1, n_slices=5).fit(*sample) for sample in samples)
        return np.mean([suffice.subspace_angle(fit.components_, np.eye(8)[0]) for fit in fits])

    sizes, methods = [1, 2, 3, 4, 5, 6, 8, 10], [suffice.SIR, suffice.SAVE, suffice.DR, suffice.LAD]
    curves = {method.__name__: [mean_angle(method, a) for a in sizes] for method in methods}
    figure, axes = pyplot.subplots(figsize=(5.5, 3.6), layout="constrained")
    draw_lines(axes, sizes, curves, xlabel="a", ylabel="mean angle in degrees", ylim=(0, None))
    return figure


def envelope_classification(runs):
    def percent_right(model, n, distance):
        def share(X, y):
            score = model.fit(X[:n], y[:n]).transform(X)[:, 0]
            return np.mean((score[n:] * (score[:n] @ y[:n]) > 0) == y[n:])

        samples = (
            datasets.make_two_spheres(n + 200, distance=distance, random_state=seed)
            for seed in range(runs)
        )
        return 100 * np.mean([share(*sample) for sample in samples])

    models = {
        "envelope": suffice.EnvelopePFC(1, envelope_dim=1),
        "LDA": suffice.PFC(1, shrinkage=0),
    }
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
    distances, sizes = [1, 2, 3, 4, 5, 6, 8, 10], [12, 14, 16, 18, 20]
    curves = {
        name: [percent_right(model, 18, gap) for gap in distances] for name, model in models.items()
    }
    draw_lines(left, distances, curves, xlabel="distance between means (n = 18)", ylabel="% right")
    curves = {name: [percent_right(model, n, 10) for n in sizes] for name, model in models.items()}
    draw_lines(right, sizes, curves, xlabel="n (distance 10)", ylabel="% right", xticks=sizes)
    return figure


def pc_model(_):
    figure, panels = pyplot.subplots(1, 4, figsize=(11, 3), layout="constrained")
    for axes, p in zip(panels, [3, 5, 25, 500], strict=True):
        scores = suffice.PC(2).fit_transform(datasets.make_pc_model(n_features=p)[0])
        axes.scatter(*scores.T, s=12, color=STYLES[0][0])
        axes.set(title=f"p = {p}", xlabel="component 0", ylabel="component 1")
    return figure


def collinear(_):
    X, y = datasets.make_collinear()
    figure, panels = pyplot.subplots(1, 2, figsize=(7.2, 3.2), layout="constrained")
    models = suffice.PFC(1), suffice.PC(1)
    for axes, model in zip(panels, models, strict=True):
        plot.summary(model.fit(X, y), X, y, ax=axes)
        axes.set_title(type(model).__name__)
    return figure


if __name__ == "__main__":
    runs = int(sys.argv[2]) if len(sys.argv) > 2 else 400
    for draw in (angle_against_a, envelope_classification, pc_model, collinear):
        draw(runs).savefig(Path(sys.argv[1]) / f"{draw.__name__.replace('_', '-')}.png", dpi=80)
