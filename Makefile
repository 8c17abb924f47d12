PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

# Tests start getssh hundreds of times, and each would compile it anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-long test-quick crash-test test-lab test-mcp test-models test-userlands incidents lint programs

run: .venv/.run
	@$(BIN)/getssh $(ARGS)

test: .venv/.dev programs
	$(BIN)/pytest -q -n 4 --dist loadgroup --no-loadscope-reorder -m "not long" $(ARGS)

test-long: .venv/.dev programs
	$(BIN)/pytest -q -n 2 -m long $(ARGS)

test-quick: .venv/.dev
	GETSSH_QUICK=1 $(BIN)/pytest -q -n 2 -m "not slow and not long" $(ARGS)

crash-test: .venv/.dev programs
	GETSSH_CRASH_RUNS=200 $(BIN)/pytest -q -s tests/getssh/steps/test_crashes.py tests/getssh/steps/test_file_faults.py $(ARGS)

test-lab: .venv/.dev
	@tests/lab/hosts/install-programs
	GETSSH_LAB=1 $(BIN)/pytest -q tests/lab/hosts $(ARGS)

test-mcp: .venv/.dev
	@tests/lab/hosts/install-programs
	scripts/install-test-mcp-servers .venv/mcp-servers
	GETSSH_MCP_SERVERS=.venv/mcp-servers $(BIN)/pytest -q tests/tools/mcp/test_real_servers.py $(ARGS)

test-models: .venv/.dev
	scripts/install-test-models .venv/models
	GETSSH_MODELS=.venv/models $(BIN)/pytest -q tests/providers/test_real_servers.py tests/providers/test_cloud_sdks.py \
		tests/getssh/agent/test_cloud_scenarios.py tests/examples $(ARGS)

test-userlands: .venv/.dev programs
	scripts/install-test-userlands .venv/userlands
	GETSSH_USERLANDS=.venv/userlands $(BIN)/pytest -q -n 4 tests/tools/files $(ARGS)

incidents: .venv/.dev
	@tests/lab/hosts/install-programs
	$(BIN)/python -m benchmarks.incidents $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

programs:
	@scripts/install-test-programs

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("getssh needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	@touch $@ .venv/.run
