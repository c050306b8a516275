"""The model-free and kernel methods, beside a vectorised NumPy version of MAVE."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from timing import best_time, extra_memory

from suffice import MAVE, OPG, PSVM, ContourRegression, FourierSDR, KernelSIR

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from accuracy.designs import forward_model
from reference import local

if __name__ == "__main__":
    small, large = (forward_model("B", np.random.default_rng(0), n)[:2] for n in (2000, 100_000))
    print(f"\n{'ms, with 10 columns':<46}{'2,000':>8}{'100,000':>10}{'ratio':>8}{'extra MB':>10}")
    for model in (
        MAVE(2),
        MAVE(),
        OPG(2),
        ContourRegression(2),
        FourierSDR(2),
        PSVM(2),
        KernelSIR(),
        PSVM(kernel="rbf"),
    ):
        memory = extra_memory(partial(model.fit, *large)) / 1e6
        few, many = (
            1e3 * best_time(partial(model.fit, *data), runs)
            for data, runs in [(small, 7), (large, 2)]
        )
        print(f"{model!s:<46}{few:>8.1f}{many:>10.0f}{many / few:>8.0f}{memory:>10.0f}")
    numpy = best_time(partial(local.gradients, *small, 2, mave=True))
    print(f"{'MAVE(2) in NumPy':<46}{1e3 * numpy:>8.1f}")
