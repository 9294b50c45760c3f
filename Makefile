PYTHON ?= python3
BIN := .venv/bin
NATIVE := $(wildcard csrc/*.hpp fastconvex/_kernels/*.pyx fastconvex/_kernels/*.pxi)

.PHONY: demo test lint clean

demo: .venv/built
	$(BIN)/python examples/demo.py

test: .venv/built .venv/tools
	$(BIN)/python -m pytest

lint: .venv/built .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

clean:
	rm -rf .venv build dist *.egg-info fastconvex/_kernels/*.so

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/built: pyproject.toml setup.py $(NATIVE) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/tools: requirements-dev.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --requirement $<
	touch $@
