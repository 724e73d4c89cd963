PYTHON ?= python3.11
BIN := .venv/bin

.PHONY: policy demo demo-piper demo-franka test lint setup libraries

demo: setup
	$(BIN)/lilo run organize-table

demo-piper: setup
	$(BIN)/lilo eval examples/two-boxes.yaml --robot examples/robots/virtual-piper.yaml --perception rgbd

# franky-sim listens on every interface, so it gets a network of its own.
demo-franka: setup
	unshare --map-root-user --net \
	$(BIN)/lilo run examples/two-boxes.yaml --robot examples/robots/virtual-franka.yaml --perception rgbd --disturb drop

# Rebuilds the shipped policy in checkpoints/rebuilt. After a kill, the same command goes on.
policy: SEED ?= 0
policy: setup
	$(BIN)/lilo collect --out data --seed $(SEED)
	$(BIN)/lilo train data --out checkpoints/base --seed $(SEED)
	$(BIN)/lilo train data --out checkpoints/rebuilt --seed $(SEED) --recipe refine --set start=checkpoints/base

test: setup
	OMP_NUM_THREADS=1 LP_NUM_THREADS=0 $(BIN)/pytest --numprocesses 2 --dist loadfile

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
