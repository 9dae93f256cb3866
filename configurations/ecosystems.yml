# What "orch-ci init" writes for a project: the first entry whose files are all at the root.
# In a Python project's commands, {python} and {requirements} are filled in from its files.
ecosystems:
  - name: Python (uv)
    files: [uv.lock]
    commands: {setup: uv sync --frozen, test: uv run --frozen pytest, test_files: uv run --frozen pytest}
  - name: Python (Poetry)
    files: [poetry.lock]
    commands:
      # Without a .venv of the worktree's own, Poetry would point the active environment at the worktree.
      setup: "{python} -m venv .venv && . .venv/bin/activate && poetry install"
      test: poetry run pytest
      test_files: poetry run pytest
  - name: Rust
    files: [Cargo.toml]
    commands: {test: cargo test}
  - name: Go
    files: [go.mod]
    commands: {test: go test ./..., lint: go vet ./...}
  - name: Java (Maven)
    files: [pom.xml, mvnw]
    commands: {test: ./mvnw --batch-mode test}
  - name: Java (Maven)
    files: [pom.xml]
    commands: {test: mvn --batch-mode test}
  - name: Java (Gradle)
    files: [gradlew]
    commands: {test: ./gradlew --no-daemon test}
  - name: Java (Gradle)
    files: [build.gradle*]
    commands: {test: gradle --no-daemon test}
  - name: JavaScript (pnpm)
    files: [package.json, pnpm-lock.yaml]
    commands: {setup: pnpm install --frozen-lockfile, test: pnpm run test, lint: pnpm run lint}
  - name: JavaScript (Yarn)
    files: [package.json, yarn.lock]
    commands: {setup: yarn install --frozen-lockfile, test: yarn run test, lint: yarn run lint}
  - name: JavaScript (npm)
    files: [package.json, package-lock.json]
    commands: {setup: npm ci, test: npm run test, lint: npm run lint}
  - name: JavaScript (npm)
    files: [package.json]
    commands: {setup: npm install --no-package-lock, test: npm run test, lint: npm run lint}
  - name: Python
    files: [pyproject.toml]
    commands: &python
      setup: "{python} -m venv .venv && .venv/bin/python -m pip install --quiet {requirements}"
      test: "{python} -m pytest"
      test_files: "{python} -m pytest"
  - {name: Python, files: [setup.py], commands: *python}
  - {name: Python, files: [requirements*.txt], commands: *python}
  - name: Python
    files: ["test*/**/test_*.py"]
    commands: {test: "{python} -m pytest", test_files: "{python} -m pytest"}
