PYTHON ?= python3
BIN := .venv/bin

.PHONY: run cluster test lint fuzz chaos spark bench lock

run: .venv/has-server
	$(BIN)/skidway local-store

cluster: .venv/has-cluster
	$(BIN)/python -m deploy.local $(ARGS)

test: .venv/has-test
	$(BIN)/python -m deploy.programs
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m deploy.programs biome
	.tools/biome/bin/biome ci --error-on-warnings

fuzz: .venv/has-test
	$(BIN)/python -m tests.fuzz $(ARGS)

chaos: .venv/has-test
	$(BIN)/python -m tests.chaos $(ARGS)

spark: .venv/has-spark
	$(BIN)/python -m tests.spark $(ARGS)

bench: .venv/has-bench
	$(BIN)/python -m bench $(ARGS)

lock: | $(BIN)/python
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-annotate \
		--custom-compile-command 'make lock' --output-file requirements.lock pyproject.toml

$(BIN)/python:
	$(PYTHON) -m venv .venv

# has-test stands for the package with its "test" extra, and so on; has-server needs no extra.
.venv/has-%: pyproject.toml requirements.lock | $(BIN)/python
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.$(if $(filter server,$*),,[$*])'
	touch $@
