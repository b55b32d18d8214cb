PYTHON ?= python3
BIN := .venv/bin
BENCHMARKS ?= training robustness coverage importing live kills soak

.PHONY: setup demo test lint bench example

setup: .venv/.ready

.venv/.ready: requirements-dev.txt setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements-dev.txt -e .
	touch $@

demo: setup
	$(BIN)/dro-gait demo

test: setup
	$(BIN)/python -m pytest

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || exit; done

example: setup
	$(BIN)/dro-gait train dro_gait/example/gazebo_walks.csv -o dro_gait/example/policy.npz
