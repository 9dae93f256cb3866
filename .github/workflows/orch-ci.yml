# The Action of this very commit, on its own change. That is the change's code, so the job can only read.
name: orch-ci

on:
  push:
    branches: [main]
  pull_request:
  merge_group:

permissions: {}

jobs:
  run:
    name: Run
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: read # To see whether a newer push has superseded this one.
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] actionlint and act do not know $/ yet.
        with:
          mode: run
