PYTHON ?= python3
BIN := .venv/bin
BIOME := @biomejs/biome@2.6.11
INSTALLED := .venv/.installed

.PHONY: demo install test test-quick test-slow lint programs

demo: $(INSTALLED)
	$(BIN)/mil demo

install: $(INSTALLED)

test: lint test-quick

test-quick: $(INSTALLED) programs
	$(BIN)/pytest --numprocesses 2 --dist worksteal

# Browsers, PostgreSQL and nginx. A test whose program can't be installed is skipped. In CI, only Firefox's may be.
programs: $(INSTALLED)
	$(BIN)/python tests/programs.py

test-slow: $(INSTALLED)
	$(BIN)/pip install --constraint constraints.txt --editable '.[ray]'
	$(BIN)/pytest -m slow

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	@if command -v npx >/dev/null; then npx --yes $(BIOME) lint --error-on-warnings; \
	else echo "Not linting the pages' HTML, CSS and JavaScript: that needs Node.js."; fi

$(INSTALLED): setup.cfg constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[xlsx,sentences,features,serve,postgresql,alerts,experiments,dev]'
	touch $@
