# Each target first creates the virtual environment that it needs.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test docs benchmarks

demo: .venv/installed
	$(BIN)/asdkit evaluate

test: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

docs: .venv/installed-docs
	$(BIN)/sphinx-build --fail-on-warning --builder html docs docs/_build/html

benchmarks: .venv/installed-benchmarks
	$(BIN)/python -m benchmarks

.venv/installed: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@
