PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BENCHMARKS ?= personal events surveys pages leaderboards through_time servers waits own_code scaling cluster_fit hundred_million

.PHONY: demo test test-avx2 lint bench

demo: $(VENV)/has-core
	@echo "The ratings in examples/ are simulated."
	$(BIN)/prefrank recommend examples/ratings.csv --labels examples/titles.csv --user u001 --user u002 --top 5
	$(BIN)/prefrank leaderboard examples/league.csv

test: $(VENV)/has-test
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

test-avx2: $(VENV)/has-test
	NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES= $(BIN)/pytest -q tests/personal/test_multirank.py tests/personal/test_*_kernels.py

lint: $(VENV)/has-test $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/has-bench
	$(BIN)/python -m compileall -q src
	set -e; for name in $(BENCHMARKS); do PYTHONPATH=. $(BIN)/python benchmarks/$$name.py; done

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
