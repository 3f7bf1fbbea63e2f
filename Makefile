BIN := .venv/bin

ifeq ($(shell command -v uv),)
NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11) and "Botyard needs Python 3.11 or later. Install one as python3, or install uv.")
VENV := python3 -c '$(NEW_ENOUGH)' && python3 -m venv .venv
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
else
VENV := uv venv --quiet --python ">=3.11" .venv
INSTALL := uv pip install --quiet --python $(BIN)/python --compile-bytecode
endif

.PHONY: run test setup demo lint bench chaos constraints

run: .venv/.run
	@exec $(BIN)/botyard runbot

test: .venv/.all
	$(BIN)/pytest --numprocesses 4 --dist worksteal $(ARGS)

setup: .venv/.all

demo: .venv/.all
	@exec $(BIN)/python -m tests.demo

lint: .venv/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.all
	$(BIN)/python -m tests.bench $(ARGS)

chaos: .venv/.all
	$(BIN)/python -m tests.chaos $(ARGS)

constraints:
	uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt

# Without Debian's python3-venv, the interpreter is linked before it fails, and would pass for done.
$(BIN)/python:
	@$(VENV) || { rm -f $@; exit 1; }

.venv/.run: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Botyard into .venv"
	@$(INSTALL) --constraint constraints.txt --editable .
	@touch $@

.venv/.all: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Botyard, its extras and its test tools into .venv"
	@$(INSTALL) --constraint constraints.txt --editable ".[codex,speech,dev]"
	@touch .venv/.run $@
