# These checks have been run only on Linux. The jobs for macOS and Windows are untried.
name: checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"

      - name: Install PyTorch without CUDA
        if: runner.os == 'Linux'
        run: |
          python -m venv .venv
          .venv/bin/pip install torch==2.13.0 --index-url https://download.pytorch.org/whl/cpu
      - name: Run every check
        if: runner.os != 'Windows'
        run: bash .ci/run

      # Windows has no make, and TextWorld does not install there, so the tests that need it are skipped.
      - name: Run the lint, the tests and the manual
        if: runner.os == 'Windows'
        run: |
          pip install torch==2.13.0 --editable ".[checks]" --config-settings editable_mode=strict
          pip install --no-deps virtualhome==2.3.0
          ruff check .
          ruff format --check .
          mypy envs wrappers agents benchmarks
          pytest
          sphinx-build --quiet --fail-on-warning docs build/docs
