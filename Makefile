PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test kernels lint benchmarks clean

demo: .venv/installed
	$(BIN)/reasoner demo

test: lint kernels
	$(BIN)/pytest -q -n auto --dist loadgroup

# Otherwise each test worker, and each process that it starts, would compile the same code.
kernels: .venv/installed
	$(BIN)/python -m compileall -q reasoner
	for question in threat search coa; do $(BIN)/reasoner demo $$question > /dev/null || exit; done

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/installed
	$(BIN)/pip install --quiet -e ".[benchmarks]"
	$(BIN)/python benchmarks/run.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -e ".[test]"
	touch $@

clean:
	rm -rf .venv build dist *.egg-info
