PYTHON ?= python3
BIN := .venv/bin
# verifiers and Inspect cannot share an environment.
VERIFIERS := .venv-verifiers
# The first release, as a peer in the benchmarks.
RELEASE := .venv-release
C_FILES = $(shell find native tests -name '*.[ch]')
FUZZ_SECONDS ?= 120
QUICK_TESTS = tests/sdk/formats tests/native/test_twins.py \
	$(patsubst %,tests/sdk/test_%.py,findings generate kit_helpers own_files stream submission templates variant_file) \
	$(patsubst %,tests/sdk/report/test_%.py,figures sources) \
	$(patsubst %,tests/hw/test_%.py,elf prototypes) \
	$(addprefix tests/reference_solutions/,archive mail packages disk/test_mapfile.py nntp/test_decode.py nntp/test_nzb.py)

# The tests start hundreds of Pythons, and without a cache each would compile the source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: test quick test-harnesses setup setup-verifiers lint lint-main format sweep bench fuzz

test: lint
	$(VERIFIERS)/bin/pytest --numprocesses auto tests/harnesses/test_verifiers.py
	$(BIN)/pytest --numprocesses auto

quick: lint-main
	$(BIN)/pytest --quiet --numprocesses auto $(QUICK_TESTS)

test-harnesses: setup setup-verifiers
	DEGENBENCH_HARNESSES=all $(VERIFIERS)/bin/pytest --numprocesses auto tests/harnesses/test_verifiers.py
	DEGENBENCH_HARNESSES=all $(BIN)/pytest --numprocesses auto tests/harnesses

setup:
	tools/install-system-packages
	$(PYTHON) tools/environment.py dev

setup-verifiers: setup
	$(PYTHON) tools/environment.py --in $(VERIFIERS) verifiers conversation ps3 report test

lint: lint-main setup-verifiers
	$(BIN)/mypy --python-executable $(VERIFIERS)/bin/python --cache-dir $(VERIFIERS)/mypy \
		sdk/degenbench_verifiers/*.py

lint-main: setup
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
	$(BIN)/degenbench validate chains --seeds 0:20
	$(BIN)/degenbench validate chains --seeds 0:20 --mode flat

bench: setup $(RELEASE)
	DEGENBENCH_RELEASE=$(RELEASE)/bin/python $(BIN)/python -m benchmarks $(ONLY)

$(RELEASE):
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet 'degenbench[ps3] @ git+file://$(CURDIR)@ee577c7' || { rm -r $@; false; }

fuzz: setup
	PYTHONPATH=tests $(BIN)/python tests/native/fuzzing.py $(FUZZ_SECONDS)
