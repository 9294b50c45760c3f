PYTHON ?= python3
BIN := .venv/bin
NATIVE := $(wildcard csrc/*/*.hpp csrc/*/*.cpp fastconvex/_kernels/*.pyx fastconvex/_kernels/*.pxi)

CXX_SOURCES = $(filter-out csrc/third_party/%,$(wildcard csrc/*/*.[ch]pp tests/*/*.cpp))

.PHONY: demo test lint format docs bench wheel clean

demo: .venv/built
	$(BIN)/python examples/demo.py

test: .venv/built .venv/tools
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 8 --dist worksteal

lint: .venv/built .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(CXX_SOURCES)

format: .venv/tools
	$(BIN)/ruff check --quiet --fix-only .
	$(BIN)/ruff format --quiet .
	$(BIN)/clang-format -i $(CXX_SOURCES)

# A broken link, or a page that the sidebar lacks, fails the build.
docs: .venv/built .venv/docs
	rm -rf build/site
	$(BIN)/python docs/site/gather.py
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs/site --doctree-dir build/manual/.trees build/manual build/site
	@echo "The manual is at file://$(abspath build/site/index.html)"

bench: .venv/built .venv/tools
	$(BIN)/asv machine --yes
	$(BIN)/asv run --environment existing:$(abspath $(BIN))/python --show-stderr $(ASV_FLAGS)

# An sdist, a wheel from that sdist, and a trial of the wheel away from the checkout.
wheel: .venv/tools
	rm -rf dist
	$(BIN)/python -m build
	PYTHON=$(PYTHON) .ci/try-install dist/*.whl

clean:
	rm -rf .venv .asv build dist *.egg-info fastconvex/_kernels/*.so

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/built: pyproject.toml setup.py $(NATIVE) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/tools: requirements-dev.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --requirement $<
	touch $@

.venv/docs: docs/site/requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --requirement $<
	touch $@
