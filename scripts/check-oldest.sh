#!/bin/sh
# Runs the tests with the oldest release of each library that pyproject.toml allows.
# Arguments go to pytest.
set -eu

cd "$(dirname "$(dirname "$(readlink -f "$0")")")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

grep -oE '"[a-z0-9-]+>=[0-9.]+' pyproject.toml | sed 's/"//; s/>=/==/' >"$work/oldest.txt"
python3 -m venv "$work/venv"
"$work/venv/bin/pip" install --quiet --disable-pip-version-check \
    --constraint "$work/oldest.txt" --editable '.[dev]'
"$work/venv/bin/pytest" -q -rs -n 5 --dist worksteal "$@"
