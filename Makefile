# Each target makes its own environment in .venv, so only Python 3.11 or newer and make are needed.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
PYTEST = $(BIN)/python -m pytest -n 2 --dist worksteal

.PHONY: demo test test-slow lint

demo: $(VENV)/made-base
	$(BIN)/popdask demo

test: $(VENV)/made-test
	$(PYTEST) -m "not slow"

test-slow: $(VENV)/made-test
	$(PYTEST) -m slow

lint: $(VENV)/made-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/made-base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --prefer-binary --editable .
	touch $@

$(VENV)/made-%: $(VENV)/made-base
	$(BIN)/python -m pip install --quiet --prefer-binary --editable ".[$*]"
	touch $@
