#!/usr/bin/env bash
# Installs a wheel and the local git URL outside the checkout, and runs the main job with no compiler on the path.
# Usage: tools/install_check.sh python3.14
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for python in "$@"; do
  "$python" -m venv --clear "$scratch/builder"
  "$scratch/builder/bin/pip" install --quiet uv
  "$scratch/builder/bin/pip" wheel --quiet --no-deps --wheel-dir "$scratch/wheel" "$project"
  for source in "$scratch"/wheel/*.whl "git+file://$project"; do
    "$python" -m venv --clear --without-pip "$scratch/env"
    "$scratch/builder/bin/uv" pip install --quiet --python "$scratch/env/bin/python" "$source"
    cp "$project/examples/promotion.py" "$scratch"
    (cd "$scratch" && PATH="$scratch/env/bin" MPLBACKEND=Agg python promotion.py >out.txt 2>err.txt) || { cat "$scratch/err.txt"; exit 1; }
    grep -q "a gap of 30 percentage points" "$scratch/out.txt"
    if [ -s "$scratch/err.txt" ]; then echo "Unexpected output:"; cat "$scratch/err.txt"; exit 1; fi
    echo "ok: $("$python" --version), ${source##*/}"
  done
done
