# make                                  set up .venv and run the study
# make CONFIG="preset=smoke data=DIR"   the same, with config keys
# make EXTRAS=jax,numba                 the same, with more frameworks (extras of pyproject.toml)
# make test                             lint, types and tests
# make test-long                        the tests marked `long`: more whole studies and suites
# make reference                        redraw results/reference from its records

PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup
GPU_EXTRAS := $(shell nvidia-smi -L >/dev/null 2>&1 && echo ,cupy,nvcc)
ALL_EXTRAS := dev,rasters,histories,pyopencl$(GPU_EXTRAS)$(addprefix $(shell echo ,),$(EXTRAS))
INSTALLED := .venv/installed-$(ALL_EXTRAS)

.PHONY: study test test-long reference setup

study: setup
	$(BIN)/snakemake --cores all $(if $(CONFIG),--config $(CONFIG))

test: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(PYTEST) -m "not long"

test-long: setup
	$(PYTEST) -m long

# Compressing the two longest tables keeps the folder within 8 MB.
reference: setup
	for folder in results/reference/*/; do $(BIN)/sarbench report $$folder || exit; done
	gzip --force --no-name --best results/reference/*/attribution.csv results/reference/*/tracing.csv

setup: $(INSTALLED)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "sarbench needs Python 3.11+: make PYTHON=...")'
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable '.[$(ALL_EXTRAS)]'
	@touch '$@'
