PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed

.PHONY: setup demo test lint benchmark

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml requirements/constraints.txt requirements/fairseq.txt
	@PYTHON="$(PYTHON)" scripts/make_venv.sh $(VENV)
	@echo "installing met-plugin"
	@$(BIN)/pip install --quiet --no-build-isolation -c requirements/constraints.txt -e ".[dev]"
	@touch $@

demo: setup
	$(BIN)/met run scan/jump --model embedding_attention --augment artificial --method met \
		--threads 1 --out runs/demo

test: setup
	$(BIN)/pytest -n 2

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: setup
	$(BIN)/python -m benchmarks
