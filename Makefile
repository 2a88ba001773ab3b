PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
ARGS ?= double-pole --seed 1
# Numba does not notice edits to a kernel's helpers, so the cache folder follows their source.
KERNELS = NUMBA_CACHE_DIR="$$($(BIN)/python tests/kernel_cache.py)"

.PHONY: run test lint benchmark

run: $(VENV)/.installed
	$(KERNELS) $(BIN)/mutatis run $(ARGS)

test: $(VENV)/.installed-dev
	@$(MAKE) --no-print-directory -j2 test-all test-bounds

.PHONY: test-all test-bounds
test-all:
	$(BIN)/pytest -q

# Kernels index without checks, so the tests that push them hardest run again with checks on.
test-bounds:
	@out=$$(NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -p no:cacheprovider -m bounds 2>&1); \
	status=$$?; echo; echo "With bounds checks: $$out"; exit $$status

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.installed-benchmarks
	$(KERNELS) $(BIN)/python -m tests.benchmarks $(ROWS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@ $(VENV)/.installed
