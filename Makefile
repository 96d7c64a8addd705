PYTHON ?= python3
BIN := .venv/bin
BIOME := @biomejs/biome@2.6.11
INSTALLED := .venv/.installed

.PHONY: demo install test test-quick test-slow lint browser

demo: $(INSTALLED)
	$(BIN)/mil demo

install: $(INSTALLED)

test: lint test-quick

test-quick: $(INSTALLED) browser
	$(BIN)/pytest --numprocesses 2 --dist worksteal

# For the review page's tests: the system's Chromium if there is one or can be, and else Playwright's.
browser: $(INSTALLED)
	$(BIN)/python tests/review/chromium.py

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
