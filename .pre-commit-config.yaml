# The tools come from .venv, which scripts/test sets up, so that a hook and CI always agree.
repos:
  - repo: local
    hooks:
      - {id: ruff-check, name: ruff check, entry: .venv/bin/ruff check, language: system, types: [python]}
      - {id: ruff-format, name: ruff format, entry: .venv/bin/ruff format, language: system, types: [python]}
      - id: validate
        name: orch-ci validate
        entry: .venv/bin/orch-ci validate --strict
        language: system
        files: ^(configurations|schemas)/
        pass_filenames: false
