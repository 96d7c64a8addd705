PYTHON ?= python3
BIN := .venv/bin
BIOME := @biomejs/biome@2.6.11
INSTALLED := .venv/.installed

.PHONY: demo install test test-quick test-slow lint

demo: $(INSTALLED)
	$(BIN)/mil demo

install: $(INSTALLED)

test: lint test-quick

test-quick: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist worksteal

test-slow: $(INSTALLED)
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
	$(BIN)/pip install --constraint constraints.txt --editable '.[xlsx,sentences,features,experiments,dev]'
	touch $@
