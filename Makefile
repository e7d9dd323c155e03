PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-quick lint docs bench accuracy

demo: .venv/.installed
	$(BIN)/recsys demo

test: .venv/.installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

# At least one file for each package, chosen for speed. It needs no database server.
QUICK := test_config test_output test_warehouse catalogue/test_home_page connections/test_settings \
	connections/test_scheduled evaluation/test_commands evaluation/test_metrics \
	experiments/test_assignment importing/test_command importing/test_modes \
	inputs/test_declarations job/test_code_version job/test_stage_contract models/test_cfbis \
	models/test_components operations/test_artifacts operations/test_privacy ranking/test_time \
	responses/test_rotation

test-quick: .venv/.installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile $(QUICK:%=tests/%.py)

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
