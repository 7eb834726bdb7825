PYTHON ?= python3
BIN := .venv/bin
OXLINT := npx --yes oxlint@1.100.0
REPLAYWEB := replaywebpage@2.5.3

.PHONY: setup browser demo replayweb test test-fast test-browsers lint docs

setup: .venv/installed browser

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

browser: .venv/installed
	@sh scripts/install-browser $(BIN)/python

demo: setup
	@$(BIN)/python scripts/demo.py "$$URL"

# One test replays a WACZ in it, and is skipped without npm. Its two bundles need none of its dependencies.
build/$(REPLAYWEB):
	rm -rf build/replaywebpage* && mkdir -p build/replaywebpage
	cd build/replaywebpage && npm pack --loglevel=error $(REPLAYWEB) && tar -xzf *.tgz --strip-components=1
	touch $@

replayweb: build/$(REPLAYWEB)

test: setup $(if $(shell command -v npm),replayweb)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# A test that starts a browser without the marker fails: see tests/support/markers.py.
test-fast: .venv/installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not browser and not slow'

# Firefox and WebKit. Not a part of `make test`: see docs/browsers.md.
test-browsers: setup
	@sh scripts/install-other-browsers
	$(BIN)/pip install --quiet --editable '.[dev,dev-browsers]'
	xvfb-run --auto-servernum $(BIN)/pytest tests/browsers

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports
	$(OXLINT) --deny-warnings kage_py

docs: .venv/installed
	$(BIN)/python scripts/option_reference.py > docs/options.md
	$(BIN)/python scripts/httrack_reference.py
