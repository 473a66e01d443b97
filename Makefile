PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

SIZE ?= 1G
SOURCE ?= fixtures/2.1.358
FUZZ_SECONDS ?= 60
WINDOWS_TESTS := tests/systems $(patsubst %,tests/%.py,base/test_times index/test_workers live/test_wakeups \
	project/test_schemas_and_exports)

.PHONY: demo test test-sweep test-install test-windows lint peers manual picture bench fuzz census compat capture clean

demo: $(VENV)/.base
	@$(BIN)/python -m tools.demo

# Many tests wait on other processes, so there are more workers than a small machine has cores.
test: $(VENV)/.test
	$(BIN)/pytest -q -n 6 --dist worksteal

# The long runs: every odd value in every field, the largest inputs, and ten times the generated ones.
test-sweep: $(VENV)/.test
	CLAUDEFS_TESTS_THOROUGH=1 $(BIN)/pytest -q -n auto -m 'sweep or hypothesis'

# Builds the package, and installs it with pip, pipx and uv.
test-install: $(VENV)/.test $(VENV)/.peers
	$(BIN)/pytest -q -n auto -m install

# A Windows Python under Wine. ARGS=tests runs all that can run there, which takes much longer.
test-windows: $(VENV)/.windows
	$(BIN)/python -m tools.windows -m pytest -q -n 2 -p no:cacheprovider $(or $(ARGS),$(WINDOWS_TESTS))

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 claudefs
	$(BIN)/mypy --platform darwin claudefs
	$(BIN)/lint-imports

# What tests and benchmarks compare us with. It needs npm.
peers: $(VENV)/.peers
	npm install --silent --no-audit --no-fund --prefix .cache/node proper-lockfile@4.1.2 ccusage@20.0.24

manual: $(VENV)/.base
	$(BIN)/python -m tools.manual

picture: $(VENV)/.base
	$(BIN)/python -m tools.demo.picture

bench: $(VENV)/.test peers
	$(BIN)/python -m benchmarks --size $(SIZE) --source $(SOURCE) $(ARGS)

fuzz: $(VENV)/.fuzz
	for target in lines events times addresses; do \
		$(BIN)/python -m tools.fuzz $$target -max_total_time=$(FUZZ_SECONDS) || exit; \
	done

# What the newest client's published types name, and we have not judged. It needs npm.
census: $(VENV)/.base
	$(BIN)/python -m tools.census

# These two run a sandboxed copy of the real client. They need Linux and npm.
compat: $(VENV)/.base
	$(BIN)/python -m tools.client.compat $(ARGS)

capture: $(VENV)/.base
	$(BIN)/python -m tools.client.capture $(VERSION) $(ARGS)

clean:
	rm -rf $(VENV) .cache build dist

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# A stamp for each group of optional dependencies.
$(VENV)/.%: $(VENV)/.base
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
