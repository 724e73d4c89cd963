PYTHON ?= python3.11
BIN := .venv/bin

.PHONY: demo test lint setup libraries

demo: setup
	$(BIN)/lilo run organize-table

test: setup
	$(BIN)/pytest

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/installed

libraries:
	@sh scripts/system-libraries.sh

.venv/installed: pyproject.toml constraints.txt | libraries
	@command -v $(PYTHON) >/dev/null || { echo "lilo needs Python 3.11. Install it, or name it: make PYTHON=/path/to/python"; exit 2; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[dev]"
	@touch $@
