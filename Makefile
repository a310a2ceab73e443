PYTHON ?= python3
BIN := .venv/bin
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header

.PHONY: run test lint bench chaos lock

run: .venv/run.installed
	$(BIN)/omaweb serve $(ARGS)

test: .venv/dev.installed
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile $(ARGS)

# The checks load the settings, which would otherwise make a data directory in the developer's home.
lint: export OMAWEB_DATA_DIR = .venv/lint-data
lint: .venv/dev.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run

bench: .venv/dev.installed .venv-peer/installed
	$(BIN)/python -m benchmarks $(ARGS)

chaos: .venv/dev.installed
	CHAOS_RUNS=500 $(BIN)/pytest tests/runs/test_chaos.py --timeout=3600 --capture=no $(ARGS)

lock: .venv/dev.installed
	$(COMPILE) pyproject.toml --output-file requirements/run.txt
	$(COMPILE) pyproject.toml --group dev --constraint requirements/run.txt --output-file requirements/dev.txt
	$(COMPILE) --group peer --output-file requirements/peer.txt

.venv/%.installed: requirements/%.txt pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --require-hashes --no-deps --requirement $<
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

# LangGraph lives apart, so that neither side's dependencies decide the other's versions.
.venv-peer/installed: requirements/peer.txt
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/pip install --quiet --require-hashes --no-deps --requirement $<
	touch $@
