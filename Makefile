PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test

demo: .venv/.demo
	$(BIN)/evalscope-niah demo

test: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/pytest -n 2 --dist worksteal --durations 15 -m "not real_server"
	$(BIN)/pytest -rs --durations 5 tests/real_servers

.venv/.torch:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --quiet torch==2.13.0
	touch $@

.venv/.demo: pyproject.toml .venv/.torch
	$(BIN)/pip install --quiet --editable '.[local]'
	touch $@

.venv/.test: pyproject.toml .venv/.torch
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/.demo
