#!/usr/bin/env bash
# Uses what would be published from outside the checkout: a wheel built from the sdist in a new
# environment, and the packaged crate in a new Cargo project.
set -euo pipefail
checkout=$(git rev-parse --show-toplevel)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR="$checkout/target"

maturin build --release --sdist --out "$scratch/dist"
python -m venv "$scratch/environment"
"$scratch/environment/bin/pip" install --quiet "$scratch"/dist/*-abi3-*.whl
"$scratch/environment/bin/python" "$checkout/tests/installed/fit.py"

cargo package --locked --allow-dirty --package suffice
version=$(cargo pkgid --package suffice | sed 's/.*[#@]//')
cd "$scratch"
tar --extract --file "$CARGO_TARGET_DIR/package/suffice-$version.crate"
cargo new --vcs none user
cd user
cargo add --path "../suffice-$version"
cargo add rand@0.9 rand_distr@0.5
cp "../suffice-$version/examples/heavy_tails.rs" src/main.rs
cargo run
