PYTHON ?= python3
BIN := .venv/bin
C_FILES = $(shell find native tests -name '*.[ch]')
FUZZ_SECONDS ?= 120

# The tests start hundreds of Pythons, and without a cache each would compile the source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: test test-harnesses setup lint format sweep bench fuzz

test: lint
	$(BIN)/pytest --numprocesses auto

test-harnesses: setup
	DEGENBENCH_HARNESSES=all $(BIN)/pytest --numprocesses auto tests/harnesses

setup:
	tools/install-system-packages
	$(PYTHON) tools/environment.py dev

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/clang-format --dry-run --Werror $(C_FILES)
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(C_FILES)

sweep: setup
	$(BIN)/degenbench validate all --seeds 0:200

bench: setup
	$(BIN)/python -m benchmarks $(ONLY)

fuzz: setup
	PYTHONPATH=tests $(BIN)/python tests/native/fuzzing.py $(FUZZ_SECONDS)
