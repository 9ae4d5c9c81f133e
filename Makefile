VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed

.PHONY: setup wheelhouse demo test lint docs benchmark gpu-check

setup: $(INSTALLED)

# Naming a torch sets up again.
ifneq ($(TORCH)$(TORCH_INDEX),)
.PHONY: $(INSTALLED)
endif

$(INSTALLED): pyproject.toml $(wildcard requirements/*.txt)
	@PYTHON="$(PYTHON)" TORCH="$(TORCH)" TORCH_INDEX="$(TORCH_INDEX)" scripts/make_venv.sh $(VENV)
	@echo "installing met-plugin"
	@$(BIN)/pip install --quiet --no-build-isolation -c $(VENV)/constraints.txt -e ".[dev]"
	@# fairseq looks for a bare `--user-dir met_plugin` beside itself, and not in an editable install.
	@ln -sfn "$(CURDIR)/met_plugin" "$$(echo $(VENV)/lib/python*/site-packages)/met_plugin"
	@touch $@

wheelhouse:
	@PYTHON="$(PYTHON)" EXTRAS="$(EXTRAS)" HAVE="$(HAVE)" scripts/make_wheelhouse.sh wheelhouse

demo: setup
	$(BIN)/met run --recipe demo/jump --threads 1 --out runs/demo

test: setup
	$(BIN)/pytest -n 2 --dist worksteal

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: setup
	$(BIN)/mkdocs build --strict --quiet

benchmark: setup
	$(BIN)/python -m benchmarks

# In the active environment, if met-plugin is installed there, since that has the torch to check.
gpu-check:
	"$$(command -v met || echo $(BIN)/met)" gpu-check
