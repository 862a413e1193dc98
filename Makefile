# Each target installs what it needs, into .venv, the first time it is used.
PYTHON ?= python3
# Norfair needs numpy 1, which has no wheels for Python 3.13.
LIBRARY_PYTHON ?= $(firstword $(foreach name,python3.11 python3.12,$(shell $(name) -c 'print("$(name)")' 2>/dev/null)) $(PYTHON))
DATA ?= $(or $(LOTWATCH_DATA),../shared/data)

BIN := .venv/bin
INSTALL := -m pip install --quiet --disable-pip-version-check
HAS_DATA := $(shell test -d "$(DATA)" && echo yes)
SIMULATED := build/simulated
SEEDS := 11 12 13 14 15 16

.PHONY: demo test lint bench evaluate
.DEFAULT_GOAL := demo

demo: .venv/.has-demo
	$(BIN)/lotwatch demo

test: .venv/.has-dev
	LOTWATCH_DATA="$(DATA)" $(BIN)/pytest

lint: .venv/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.has-workstation .venv-library/.has-libraries
	$(if $(HAS_DATA),,@echo "$(DATA) is not a folder, so only simulated scenes are timed. Set DATA to add real footage.")
	$(BIN)/lotwatch bench --library .venv-library/bin/python --simulated \
		$(if $(HAS_DATA),"$(DATA)"/pets09-s2l1/video.* "$(DATA)"/pets2001-carpark/video.*)

evaluate: .venv/.has-workstation
	$(if $(HAS_DATA),,@echo "$(DATA) is not a folder, so only simulated scenes are scored. Set DATA to add real footage.")
	$(foreach seed,$(SEEDS),$(BIN)/lotwatch simulate --out $(SIMULATED)/simulated-$(seed) --seed $(seed) --layout $(seed) --masks &&) true
	$(BIN)/lotwatch evaluate $(if $(HAS_DATA),"$(DATA)") $(SEEDS:%=$(SIMULATED)/simulated-%) \
		--variant original --variant mirrored --variant reversed --variant half

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.has-demo .venv/.has-workstation .venv/.has-dev: .venv/.has-%: pyproject.toml | $(BIN)/pip
	@echo "Installing into .venv ..."
	$(BIN)/python $(INSTALL) --editable ".[$*]"
	@touch $@

.venv-library/.has-libraries: Makefile
	$(LIBRARY_PYTHON) -m venv .venv-library
	.venv-library/bin/python $(INSTALL) "numpy<2" norfair==2.3.0 minisom==2.3.6 opencv-python-headless==4.11.0.86
	@touch $@
