PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint bench

demo: .venv/has-run
	$(BIN)/autograder demo

test: .venv/has-dev
	$(BIN)/python -m compileall -q autograder
	$(BIN)/pytest -n auto --dist loadfile -rsfE

lint: .venv/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

bench: .venv/has-bench
	$(BIN)/python -m pip uninstall --quiet --yes rfc3987-syntax  # it would slow otter down
	$(BIN)/python -m benchmarks.throughput

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-run: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -c constraints.txt -e .
	touch $@

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -c constraints.txt -e '.[$*]'
	touch $@
