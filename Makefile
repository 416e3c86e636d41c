PYTHON ?= python3
BIN := .venv/bin
RUN ?= runs/quickstart

.PHONY: install quickstart test

install: .venv/installed

quickstart: .venv/installed
	$(BIN)/python cli.py fit --config configs/quickstart.yaml --run_dir $(RUN)
	$(BIN)/python cli.py test --ckpt_path $(RUN)/checkpoints/best.ckpt

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable .
	touch $@

.venv/installed-dev: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable ".[dev]"
	touch .venv/installed $@
