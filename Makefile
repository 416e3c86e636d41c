WANTED := $(strip $(shell cat .python-version))
BIN := .venv/bin
RUN ?= runs/quickstart

# The Python of .python-version, or else a newer one. Each is also tried from /, since pyenv reads that file too.
PYTHON ?= python$(WANTED) python3 python3.15
COMMA := ,
PROBE := import sys; assert sys.version_info >= ($(subst .,$(COMMA),$(WANTED)));
PROBE += print("%d.%d" % sys.version_info[:2], sys._base_executable)
FOUND := $(shell for python in $(PYTHON); do { $$python -c '$(PROBE)' || (cd / && $$python -c '$(PROBE)'); } 2>/dev/null && break; done)
# Named after the version, so that a .venv made with another Python is rebuilt.
VENV := .venv/python-$(firstword $(FOUND))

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

$(VENV):
	$(if $(FOUND),,$(error depth360 needs Python $(WANTED) or newer. Install it, or run: make PYTHON=/path/to/python))
	"$(wordlist 2,99,$(FOUND))" -m venv --clear .venv
	touch $@

.venv/installed: requirements.txt pyproject.toml $(VENV)
	$(BIN)/python -m pip install --editable .
	touch $@

.venv/installed-dev: requirements.txt pyproject.toml $(VENV)
	$(BIN)/python -m pip install --editable ".[dev]"
	touch .venv/installed $@
