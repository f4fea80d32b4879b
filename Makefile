BIN := .venv/bin
SOURCE := envs wrappers agents benchmarks

.PHONY: test lint report install

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy $(SOURCE)

report: install
	$(BIN)/verbgym report benchmarks/results --out docs/report

# A strict editable install links each file, so it is repeated to pick up new ones. mypy needs it to follow
# imports between the four folders. virtualhome pins versions that torch rejects, and needs none of them.
install: $(BIN)/pip
	$(BIN)/pip install --quiet torch==2.13.0 --editable ".[dev]" --config-settings editable_mode=strict
	$(BIN)/pip install --quiet --no-deps virtualhome==2.3.0

$(BIN)/pip:
	python3 -m venv .venv
