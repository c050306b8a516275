"""Draws the first table of docs/speed.md. Usage: python speed_figures.py FOLDER"""

import re
import sys
from pathlib import Path

import numpy as np
from matplotlib import pyplot

page = (Path(__file__).resolve().parents[1] / "docs" / "speed.md").read_text("utf-8")
rows = re.findall(r"^\| (.+?) \| 1,000,000 x 50 \| [\d.]+ \| ([\d.]+) \| ([\d.]+) \|$", page, re.M)
labels, *paths = zip(*rows, strict=True)
places = np.arange(len(labels))

figure, axes = pyplot.subplots(figsize=(7, 5), layout="constrained")
for shift, name, grams in zip((-0.2, 0.2), ("AVX-512", "AVX2"), paths, strict=True):
    bars = axes.barh(places + shift, [float(value) for value in grams], 0.4, label=name)
    axes.bar_label(bars, grams, padding=2, fontsize=8, bbox={"color": "white", "pad": 0})
axes.axvline(1, color="0.4", linestyle=":", zorder=0)
axes.set_yticks(places, [label.replace("`", "") for label in labels])
axes.invert_yaxis()
axes.margins(x=0.08)
axes.set(xlabel="Time over that of NumPy's X.T @ X", title="1,000,000 rows and 50 columns")
axes.legend()
figure.savefig(Path(sys.argv[1]) / "speed.png", dpi=90)
