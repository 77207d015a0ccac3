PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: run test test-slow lint docs clean

# Compare the agents on the embedded model. Installs no torch.
run: .venv/core
	$(BIN)/coldstart compare

test: .venv/dev
	$(PYTEST) -m "not slow"

# The other tests: those that drive a browser, read real data, start a cluster or servers, or rerun a study.
test-slow: .venv/dev
	$(PYTEST) -m slow

# Builds the manual in site/. A broken link or anchor fails the build.
docs: .venv/docs
	$(BIN)/mkdocs build --strict

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Deletes the compiled kernels too, so that the next run is a first run.
clean:
	find coldstart_gym agents experiments -name __pycache__ -prune -exec rm -r {} +

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/docs: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[docs]"
	touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[dev]"
	touch $@
