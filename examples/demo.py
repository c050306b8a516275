"""NLPFC on real data, and beside PFC on heavy-tailed data whose answer is known."""

import warnings

import numpy as np
from sklearn.datasets import load_breast_cancer

import suffice

cancer = load_breast_cancer(as_frame=True)
suffice.NLPFC().fit(cancer.data, cancer.target_names[cancer.target]).summary()

print("\nOnly the first of 10 predictors depends on y, and the errors are Student's t.")
print("Median angle to the true direction in degrees, over 100 samples of 500 rows:\n")
print(f"{'errors':<8}{'NLPFC':>8}{'PFC':>8}")
# PFC warns, rightly, that single Cauchy rows swamp their columns.
warnings.filterwarnings("ignore", "X at row")
rng = np.random.default_rng(0)
truth = np.eye(10)[0]
for name, nu in [("t30", 30), ("t3", 3), ("Cauchy", 1)]:
    angles = []
    for _ in range(100):
        y = rng.standard_normal(500)
        errors = rng.standard_normal((500, 10)) / np.sqrt(rng.chisquare(nu, (500, 1)) / nu)
        X = np.outer(y, truth) + errors
        # The far values belong to these data, so they are not to be taken for gaps.
        models = [method(1, strict=True).fit(X, y) for method in (suffice.NLPFC, suffice.PFC)]
        angles.append([suffice.subspace_angle(model.components_, truth) for model in models])
    nlpfc, pfc = np.median(angles, axis=0)
    print(f"{name:<8}{nlpfc:>8.1f}{pfc:>8.1f}")
