# Each runs always, and finds its own files: a framework would not name one that was deleted.
- id: orch-ci-validate
  name: orch-ci validate
  description: Validate the staged configuration, with its references to the other files.
  entry: orch-ci hook pre-commit
  language: python
  stages: [pre-commit, manual]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: 3.2.0

- id: orch-ci-route
  name: orch-ci route
  description: Show the type and the pipeline that this commit will get.
  entry: orch-ci hook commit-msg
  language: python
  stages: [commit-msg]
  always_run: true
  verbose: true
  minimum_pre_commit_version: 3.2.0

- id: orch-ci-check
  name: orch-ci check
  description: Run the built-in checks that only read on what is being pushed.
  entry: orch-ci hook pre-push
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: 3.2.0
