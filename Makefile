PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
ARGS ?= double-pole --seed 1

.PHONY: run bytecode test test-main test-aside lint benchmark figures

run: $(VENV)/.installed-report
	$(BIN)/mutatis run $(ARGS)

# Two lanes of about equal length.
ASIDE := tests/test_packaging.py tests/core/experiments tests/contrib/test_examples.py \
	tests/contrib/test_torch.py tests/core/testing
test: $(VENV)/.installed-dev bytecode
	@$(MAKE) --no-print-directory -j2 test-main test-aside

test-main:
	$(BIN)/pytest -q -m "not bounds" $(addprefix --ignore ,$(ASIDE))

# Kernels index without checks, so the tests that push them hardest run with checks on.
test-aside:
	@report=$$(NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -p no:cacheprovider -m bounds 2>&1 && \
	$(BIN)/pytest -q -p no:cacheprovider -m "not bounds" $(ASIDE) 2>&1); \
	status=$$?; printf '\nThe second lane, first with bounds checks:\n%s\n' "$$report"; exit $$status

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/mkdocs build --quiet

benchmark: $(VENV)/.installed-benchmarks bytecode
	$(BIN)/python -m tests.benchmarks $(ROWS)

figures: $(VENV)/.installed-box2d benchmark
	set -e; for part in sweep search noise estimators runs interfaces models digits cluster; do \
	$(BIN)/python -m tests.benchmarks.$$part; done

# As pip does on installing. Many tests start a process, and each would compile the source again.
bytecode: | $(BIN)/python
	@$(BIN)/python -m compileall -q core plugins contrib

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@
