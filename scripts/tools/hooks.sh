#!/bin/sh
# Install prek, and uv with which it builds a hook's environment, into $TOOLS/hooks. pre-commit is in .venv.
set -eu
packages="prek==0.6.1 uv==0.13.15"
folder="$TOOLS/hooks"
[ "$(cat "$folder/installed" 2>/dev/null)" != "$packages" ] || exit 0

"${PYTHON:-python3}" -m venv "$folder"
# shellcheck disable=SC2086
"$folder/bin/python" -m pip install --quiet $packages
echo "$packages" >"$folder/installed"
