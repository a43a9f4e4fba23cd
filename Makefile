PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

PYTHONS ?= python3.14

.PHONY: example test test-all lint docs benchmark studies install-check lowest

example: $(VENV)/installed
	$(BIN)/python examples/promotion.py

test: $(VENV)/installed
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -q -n auto --dist worksteal -m "not slow"

test-all: $(VENV)/installed
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -q -n auto --dist worksteal

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/installed
	$(BIN)/python tools/api_reference.py
	$(BIN)/python tools/run_notebooks.py

benchmark: $(VENV)/installed
	$(BIN)/python -m benchmarks

studies: $(VENV)/installed
	$(BIN)/python -m benchmarks.sbc
	$(BIN)/python -m benchmarks.gates 150
	$(BIN)/python -m benchmarks.check_rates
	$(BIN)/python -m benchmarks.claims
	$(BIN)/python -m benchmarks.ratings 100
	$(BIN)/python -m benchmarks.records 200 imputed
	$(BIN)/python -m benchmarks.records 400 survey
	$(BIN)/python -m benchmarks.refusals
	$(BIN)/python -m benchmarks.spans

install-check:
	tools/install_check.sh $(PYTHONS)

lowest:
	$(PYTHON) -m venv --clear $(VENV)-lowest
	$(VENV)-lowest/bin/pip install --quiet uv
	$(VENV)-lowest/bin/uv pip install --quiet --python $(VENV)-lowest/bin/python --resolution lowest-direct --editable '.[test]'
	$(VENV)-lowest/bin/python -m pytest -q -n auto

$(VENV)/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 14) else "bayeslogit needs Python 3.14 or newer, and this is %d.%d: try make PYTHON=python3.14" % sys.version_info[:2])'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[test,lint]'
	touch $@
