PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs bench accuracy

demo: .venv/.installed
	$(BIN)/recsys demo

test: .venv/.installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.installed
	$(BIN)/python docs/generate.py

bench: .venv/.installed-bench
	$(BIN)/python -m benchmarks.speed

accuracy: .venv/.installed-bench
	$(BIN)/python -m benchmarks.accuracy

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@ .venv/.installed
