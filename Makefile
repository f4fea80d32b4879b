BIN := .venv/bin
SOURCE := envs wrappers agents benchmarks
# CI tests one release of torch. Anywhere else, a torch that is already installed stays.
TORCH ?= $(if $(CI),torch==2.13.0)
HAS_TORCH = $(shell python3 -c "import importlib.util as u; print(u.find_spec('torch') or '')")

.PHONY: test lint docs notebook report install

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy $(SOURCE)

# This also runs the tutorial in a Jupyter kernel. Any warning is an error.
docs: install
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env docs build/docs
	@echo "The manual is at build/docs/index.html"

notebook: install
	$(BIN)/jupytext --to ipynb docs/tutorial.md

report: install
	$(BIN)/verbgym report benchmarks/results --out docs/report

# A strict editable install links each file, so it is repeated to pick up new ones. mypy needs it to follow
# imports between the four folders. virtualhome pins versions that torch rejects, and needs none of them.
install: $(BIN)/pip
	$(BIN)/pip install --quiet $(TORCH) --editable ".[dev]" --config-settings editable_mode=strict
	$(BIN)/pip install --quiet --no-deps virtualhome==2.3.0

# The newest torch on PyPI is several GB, so the system's is used, or else a wheel that pip has on this disk.
$(BIN)/pip:
	python3 -m venv $(if $(CI),,$(if $(HAS_TORCH),--system-site-packages)) .venv
	$(BIN)/pip install --quiet --no-index --no-deps $(or $(TORCH),torch) 2> /dev/null || true
