#!/bin/sh
# Install Debian's Chromium, unless there is one on PATH. Debian serves only its latest, so there is no version to pin.
set -eu
! command -v chromium >/dev/null || exit 0

[ "$(id -u)" = 0 ] && sudo="" || sudo="sudo"
$sudo apt-get update --quiet=2
$sudo apt-get install --quiet=2 --yes --no-install-recommends chromium fonts-dejavu-core
