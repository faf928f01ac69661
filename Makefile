# Each target installs what it needs into a virtual environment. It takes Python 3.11 or later.
PYTHON := python3
VENV := .venv
BIN := $(VENV)/bin
DATA := $(if $(SHARED),--shared "$(SHARED)")

.PHONY: demo test lint lint-page docs bench figures

demo: $(VENV)/installed-base
	$(BIN)/equisvm demo

test: $(VENV)/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# It takes Node. No lock file is kept, since package.json pins every version.
lint-page:
	npm install --silent --no-package-lock
	npm run --silent lint

docs: $(VENV)/installed-docs
	$(BIN)/sphinx-build -W --fresh-env docs build/manual

# SHARED names the folder of real data. Without it the data is generated.
bench: $(VENV)/installed-bench
	$(BIN)/python benchmarks/detector_speed.py $(DATA)
	$(BIN)/python benchmarks/solver_speed.py $(DATA)

# It takes hours, and needs SHARED.
figures: $(VENV)/installed-bench $(VENV)/installed-peer
	$(BIN)/python benchmarks/figures.py $(DATA)

$(VENV)/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".$(if $(filter-out base,$*),[$*])"
	touch $@

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("equisvm needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
