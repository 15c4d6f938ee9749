PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint bench

demo: .venv/has-run
	$(BIN)/autograder demo

test: .venv/has-dev
	$(BIN)/python -m compileall -q autograder
	$(BIN)/python -m tests.compile_templates
	$(BIN)/pytest -n auto --dist loadfile -rsfE

lint: .venv/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

bench: .venv/has-run .venv-otter/ready .venv-nbgrader/ready
	$(BIN)/python -m benchmarks.throughput

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-run: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -c constraints.txt -e .
	touch $@

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -c constraints.txt -e '.[$*]'
	touch $@

# Each peer alone with the course's libraries, as one's dependencies slow the other's imports.
.venv-otter/ready: PEER = otter-grader
.venv-nbgrader/ready: PEER = nbgrader
.venv-%/ready: constraints.txt
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet --disable-pip-version-check -c constraints.txt \
		$(PEER) ipykernel matplotlib numpy pandas scikit-learn scipy
	touch $@
