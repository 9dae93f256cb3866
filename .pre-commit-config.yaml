# The tools come from .venv, which scripts/test sets up, so that a hook and CI always agree.
default_install_hook_types: [pre-commit, commit-msg, pre-push]
default_stages: [pre-commit]
repos:
  - repo: local
    hooks:
      - {id: ruff-check, name: ruff check, entry: .venv/bin/ruff check, language: system, types: [python]}
      - {id: ruff-format, name: ruff format, entry: .venv/bin/ruff format, language: system, types: [python]}
      - id: orch-ci-validate
        name: orch-ci validate
        entry: .venv/bin/orch-ci hook pre-commit
        language: system
        always_run: true
        pass_filenames: false
      - id: orch-ci-route
        name: orch-ci route
        entry: .venv/bin/orch-ci hook commit-msg
        language: system
        stages: [commit-msg]
        verbose: true
      - id: orch-ci-check
        name: orch-ci check
        entry: .venv/bin/orch-ci hook pre-push
        language: system
        stages: [pre-push]
        always_run: true
        pass_filenames: false
        verbose: true
