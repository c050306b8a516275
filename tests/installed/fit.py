"""A first fit, to be run by the Python of an environment that has only the installed package."""

from importlib.resources import files

from sklearn.datasets import load_breast_cancer

import suffice

assert suffice.NLPFC().fit_transform(*load_breast_cancer(return_X_y=True)).shape == (569, 2)
assert all((files("suffice") / name).is_file() for name in ("py.typed", "_core.pyi"))
