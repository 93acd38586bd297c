# make                                  set up .venv and run the study
# make CONFIG="preset=smoke data=DIR"   the same, with config keys
# make EXTRAS=jax,numba                 the same, with more frameworks (extras of pyproject.toml)
# make test                             lint, types, layers and tests
# make test-long                        the tests marked `long`: more whole studies and suites
# make test-all                         both sets of tests, without the lint
# make reference                        redraw results/reference from its records
# make repeat RUN=cpu CONFIG=data=DIR   measure that reference study, with its config and pinned packages

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install
# The tests start Python hundreds of times, so the bytecode of what they import is kept.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup
COMMA := ,
# Beside an NVIDIA GPU, the packages for the release of CUDA that suits it and its driver.
GPU_EXTRAS := $(shell $(PYTHON) -I sarbench/devices/libcuda.py 2>/dev/null)
ALL_EXTRAS := dev,rasters,histories,pyopencl$(addprefix $(COMMA),$(GPU_EXTRAS))$(addprefix $(COMMA),$(EXTRAS))
INSTALLED := $(VENV)/installed-$(ALL_EXTRAS)

.PHONY: study test test-long test-all reference repeat setup

study: setup
	$(BIN)/snakemake --cores all $(if $(CONFIG),--config $(CONFIG))

test: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	$(PYTEST) -m "not long"

test-long: setup
	$(PYTEST) -m long

test-all: setup
	$(PYTEST) -m '$(SELECT)'

# Compressing the two longest tables keeps the folder small.
reference: setup
	for folder in results/reference/*/; do $(BIN)/sarbench report $$folder || exit; done
	gzip --force --no-name --best results/reference/*/attribution.csv results/reference/*/tracing.csv

RUN := cpu
STORED := results/reference/$(RUN)
REPEATED := results/repeated/$(RUN)
# The frameworks that need an environment of their own, which the study's config names.
APART := $(patsubst $(STORED)/requirements-%.txt,%,$(wildcard $(STORED)/requirements-*.txt))

repeat: $(REPEATED)-venv/installed $(APART:%=$(REPEATED)-%-venv/installed)
	for target in validate optimisations all; do \
	    $(REPEATED)-venv/bin/snakemake --cores all --configfile $(STORED)/config.yaml \
	        --config out=$(REPEATED) $(CONFIG) -- $$target || exit; \
	done

$(REPEATED)-venv/installed: $(STORED)/requirements.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --requirement $< --editable .
	@touch $@

$(REPEATED)-%-venv/installed: $(STORED)/requirements-%.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --requirement $<
	@touch $@

setup: $(INSTALLED)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "sarbench needs Python 3.11+: make PYTHON=...")'
	$(PYTHON) -m venv $(VENV)

$(INSTALLED): pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable '.[$(ALL_EXTRAS)]'
	@touch '$@'
