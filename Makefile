# uv does all set-up. Where it is not installed, a private copy goes into .uv/.
PYTHON ?= python3
UV := $(shell command -v uv 2>/dev/null || echo $(CURDIR)/.uv/bin/uv)
DEV := $(UV) run --locked --all-extras
unexport PYTHONDONTWRITEBYTECODE  # Without bytecode, every start takes seconds.

.PHONY: run backtest test frameworks lint reference bench survival

run: $(UV)
	$(UV) run --locked --no-dev toolrooms serve $(ARGS)

backtest: $(UV)
	$(UV) run --locked --no-dev toolrooms backtest examples/backtest/gazette.csv --room newsroom \
		--agent 'python3 examples/backtest/reader.py' --out reader

test: $(UV)
	$(DEV) pytest -n auto $(ARGS)

# The agent frameworks with which the tests run examples/backtest, in an environment of their own.
# Those of examples/training import Toolrooms, so they are in a second one with its dependencies.
frameworks: $(UV)
	$(UV) venv --quiet --allow-existing .frameworks
	$(UV) pip install --quiet --python .frameworks -r tests/agents/backtests/frameworks.txt
	$(UV) venv --quiet --allow-existing .frameworks/trainers
	$(UV) pip install --quiet --python .frameworks/trainers -r pyproject.toml -r tests/agents/backtests/trainers.txt

lint: $(UV)
	$(DEV) ruff check .
	$(DEV) ruff format --check .
	$(DEV) mypy
	$(DEV) lint-imports

# Linux only. docs/performance.md says what each one does.
bench: $(UV)
	$(DEV) python -m bench.versus
	$(DEV) python -m bench.scale
	$(DEV) python -m bench.doors
	$(DEV) python -m bench.interfaces

survival: $(UV)
	$(DEV) python -m bench.crashes
	FUZZ_ROUNDS=300 MODEL_RUNS=100 $(DEV) pytest tests/survival --timeout 3000
	$(DEV) python -m bench.soak

# Rewrites docs/settings.md and .env.example from the settings' own descriptions.
reference: $(UV)
	$(DEV) python -m tests.support.reference

$(CURDIR)/.uv/bin/uv:
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet uv
