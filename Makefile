PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv-lowest
# The extras that users install. The tools in dev declare no lowest versions.
EXTRAS := dask formats skglm
# Test processes run side by side, so each gets one thread.
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal
# `make test SLOW=yes` runs the quick and the slow tests together.
SELECTED = not exhaustive$(if $(SLOW),, and not slow)
# Many tests start a new Python, which should not compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo docs kernels test test-slow test-lowest lint bench calibration hidden-modes inclusion-prior cluster-coverage \
	default-prior treatment imputation

demo: .venv/installed
	$(BIN)/bayesreg report diabetes --title "Lasso and ridge on the diabetes data" --out report.html

# From nothing, since Sphinx warns only of the pages that it reads. Any warning, such as a broken link, fails it.
docs: .venv/installed-docs
	rm -rf build/site build/doctrees docs/reference/generated
	$(BIN)/sphinx-build --quiet --fail-on-warning --doctree-dir build/doctrees docs build/site
	@echo "Open build/site/index.html"

# Once, before the test processes start. Otherwise each of them would compile the same kernels.
kernels: .venv/installed-dev
	$(BIN)/python -m tests.compile_kernels

test: kernels
	$(PYTEST) -m "$(SELECTED)"

test-slow: kernels
	$(PYTEST) -m "slow and not exhaustive"

# Numba's cache holds one version's code, so this environment has its own.
test-lowest: BIN := $(LOWEST)/bin
test-lowest: export NUMBA_CACHE_DIR := $(CURDIR)/$(LOWEST)/numba
test-lowest: $(LOWEST)/installed
	$(BIN)/python -m tests.compile_kernels
	$(PYTEST) -m "$(SELECTED)"

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(PARTS)

calibration: kernels
	$(PYTEST) -m exhaustive
	$(BIN)/python -m studies.experiment
	$(BIN)/python -m studies.calibration

hidden-modes: .venv/installed-dev
	$(BIN)/python -m studies.hidden_modes

inclusion-prior: .venv/installed-dev
	$(BIN)/python -m studies.inclusion_prior

cluster-coverage: .venv/installed-dev
	$(BIN)/python -m studies.cluster_coverage

default-prior: .venv/installed-dev
	$(BIN)/python -m studies.real_data
	$(BIN)/python -m studies.default_prior

treatment: .venv/installed-dev
	$(BIN)/python -m studies.treatment

imputation: .venv/installed-dev
	$(BIN)/python -m studies.imputation

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 12) or sys.exit("bayesreg needs Python 3.12 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/installed-docs: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[docs]"
	@touch $@ .venv/installed

# Python compiles the few modules that are used as it meets them, in far less time than pip takes for all.
.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile --editable ".[dev]"
	@touch $@ .venv/installed .venv/installed-docs

# The report's R code is tested with glmnet 5. Debian's is older.
.r/installed:
	rm -rf .r
	micromamba create --yes --quiet --prefix "$(CURDIR)/.r" --channel conda-forge r-base "r-glmnet>=5" >/dev/null
	@touch $@

$(LOWEST)/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet --disable-pip-version-check uv
	$(LOWEST)/bin/uv pip compile --quiet --python $(LOWEST)/bin/python --resolution lowest-direct \
		$(addprefix --extra=,$(EXTRAS)) --output-file $(LOWEST)/versions.txt pyproject.toml
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST)/bin/python \
		--constraint $(LOWEST)/versions.txt --editable ".[dev]"
	@touch $@
