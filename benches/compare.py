"""Every linear reducer on six regressions with known directions, as a Markdown table."""

import sys
import warnings
from pathlib import Path

import numpy as np

import suffice

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "accuracy"))
from designs import distance, forward_model

MODELS = ["A", "B", "C", "D", "E", "heavy"]
NAMES = """NLPFC PFC SIR PIR IRE SparsePFC GeneralizedPFC EnvelopePFC SAVE DR LAD CORE CommonPC
PHD IHT PC OPG MAVE ContourRegression FourierSDR PSVM ProjectionPursuit"""
REDUCERS = {f"`{name}`": getattr(suffice, name)() for name in NAMES.split()}
REDUCERS["`MAVE`, mean"] = suffice.MAVE(subspace="mean")
KERNELS = {"`KernelSIR`": suffice.KernelSIR(), "Kernel `PSVM`": suffice.PSVM(kernel="rbf")}


def error(reducer, X, y, B):
    reducer.set_params(n_components=B.shape[1]).fit(X, y)
    if hasattr(reducer, "components_"):
        return distance(reducer.components_.T, B)
    # The slopes of the outputs on X are the nearest thing to directions.
    return distance(np.linalg.lstsq(X - X.mean(axis=0), reducer.transform(X))[0], B)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    samples = [[forward_model(name, rng) for _ in range(100)] for name in MODELS]
    print("| | A | B | C | D | E | Heavy tails |\n|---|---|---|---|---|---|---|")
    for label, reducer in (REDUCERS | KERNELS).items():
        means = (np.mean([error(reducer, *sample) for sample in runs]) for runs in samples)
        print(f"| {label} | " + " | ".join(f"{mean:.2f}" for mean in means) + " |")
