PYTHON ?= python3
CONDA ?= $(firstword $(shell which micromamba mamba conda 2>/dev/null))
BIN := .venv/bin
BENCHMARKS ?= policies adaptation robustness coverage perception peers commands importing live kills soak
GAZEBO ?= gz-sim=10 gz-sim-python gz-math-python gz-transport-python gz-msgs-python

.PHONY: setup demo sim test test-slow test-sim lint bench bench-sim example

setup: .venv/.ready

.venv/.ready: constraints.txt requirements.txt requirements-dev.txt setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements-dev.txt -e .
	touch $@

# With an older SQLite, Gazebo's physics can fail to load.
.sim/bin/gz:
	$(if $(CONDA),,$(error Gazebo comes from conda-forge: install micromamba, mamba or conda))
	$(CONDA) create --yes --quiet --prefix $(CURDIR)/.sim --override-channels -c conda-forge \
		python=3.11 pip 'sqlite>=3.45' $(GAZEBO)

.sim/.ready: constraints.txt requirements.txt setup.py | .sim/bin/gz
	.sim/bin/python -m pip install --quiet -r requirements.txt pytest -e .
	touch $@

demo: setup
	$(BIN)/dro-gait demo

sim: .sim/.ready
	.sim/bin/dro-gait sim walk --grounds sand,rock,rock,rock,rock,rock --shift obstacles --shift-at 6.4

test: setup
	$(BIN)/python -m pytest -m 'not slow'

test-slow: setup
	$(BIN)/python -m pytest -m slow

test-sim: .sim/.ready
	.sim/bin/python -c "from dro_gait.sim.gazebo import bindings; bindings()"
	.sim/bin/python -m pytest test/sim

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python -m pip install --quiet -r requirements-bench.txt
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || exit; done

bench-sim: .sim/.ready
	.sim/bin/python -m benchmarks.collecting
	.sim/bin/python -m benchmarks.gazebo

example: setup
	$(BIN)/dro-gait train dro_gait/example/gazebo_walks.csv -o dro_gait/example/policy.npz
