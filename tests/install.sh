#!/usr/bin/env bash
# Installs a built wheel, and then the committed tree through git, each in a new environment
# outside the checkout, and fits a model there.
set -euo pipefail
checkout=$(git rev-parse --show-toplevel)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

maturin build --release --quiet --out "$scratch/wheels"
cd "$scratch"
for source in wheels/*.whl "git+file://$checkout"; do
    python -m venv --clear environment
    environment/bin/pip install --quiet "$source"
    environment/bin/python - <<'PROGRAM'
from importlib.resources import files

from sklearn.datasets import load_breast_cancer

import suffice

assert suffice.NLPFC().fit_transform(*load_breast_cancer(return_X_y=True)).shape == (569, 2)
assert all((files("suffice") / name).is_file() for name in ("py.typed", "_core.pyi"))
PROGRAM
    echo "works: $source"
done
