PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: install demo serve test lint test-model bench

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) -e .
	touch $@

.venv/.dev: .venv/.installed
	$(PIP) -e '.[dev]'
	touch $@

.venv/.bench: .venv/.dev
	$(PIP) -e '.[bench]'
	touch $@

demo: install
	@$(BIN)/clinical-agent demo

serve: install
	@$(BIN)/clinical-agent serve --demo

test: .venv/.dev
	$(BIN)/pytest -q -n auto --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-model: .venv/.dev
	scripts/test-model.sh

bench: .venv/.bench
	$(BIN)/python -m benchmarks.peers
