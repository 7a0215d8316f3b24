PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-fast lint studio install browser pins train

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "hindgate needs Python 3.11+: make PYTHON=...")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	$(if $(PIP_INDEX_URL),UV_DEFAULT_INDEX="$$PIP_INDEX_URL") $(BIN)/uv pip install --quiet --compile-bytecode \
		--python $(BIN)/python --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/hindgate demo

# Many tests start Python, which would compile the source each time where this variable is set.
test test-fast: export PYTHONDONTWRITEBYTECODE :=

test: lint browser
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup

# The console's tests drive Chromium.
browser: install
	PYTHONPATH=tests $(BIN)/python -m console.browser

# The evals' and the docs' tests are left to `make test`.
test-fast: install
	$(BIN)/pytest -m 'not services' --ignore tests/evals --ignore tests/test_docs.py \
		--numprocesses auto --maxprocesses 4 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# See training/README.md. PyTorch gets an environment of its own.
FIT ?= runs/fit
train: install
	test -x $(FIT)/bin/pip || $(PYTHON) -m venv $(FIT)
	$(FIT)/bin/pip install --quiet --requirement training/requirements.txt
	$(BIN)/pip install --quiet --constraint constraints.txt scikit-learn==1.9.1
	$(BIN)/python -m training --fit-python $(FIT)/bin/python --data $(DATA) $(if $(ONLY),--only $(ONLY))

studio: install
	LANGGRAPH_CLI_NO_ANALYTICS=1 $(BIN)/langgraph dev --no-reload

# Pin what is installed, after changing the dependencies and running the tests.
pins:
	$(BIN)/uv pip freeze --quiet --python $(BIN)/python --exclude-editable --exclude pip > constraints.txt
