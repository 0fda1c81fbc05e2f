# Each target does its own set-up. CONTRIBUTING.md describes them.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
C_SOURCES := $(shell find csrc kernels tests benchmarks -name '*.[ch]' -o -name '*.cl' -o -name '*.cuh')
# host_kernels.c compiles only when specialised, so clang-tidy reads it once for each state.
TIDIED := $(filter-out %/host_kernels.c %/convert.c,$(filter csrc/%.c,$(C_SOURCES))) \
	build/generated/*_F32_plain.c build/generated/*_F64_small.c build/generated/reduce_WRAP_*_I64_small.c \
	build/generated/scan_*_small.c build/generated/general_scan_*_WEIGHTED_VAR_plain.c \
	build/generated/general_scan_SUM_*_CORRELATION_avx2.c build/generated/general_scan_RANGE_*_small.c \
	build/generated/lineup_avx2.c \
	build/generated/scan_SUM_avx2.c build/generated/scan_MOMENTS_avx2.c build/generated/grouped_avx2.c \
	build/generated/picks_RANGE_F32_avx2.c build/generated/picks_RANGE_I8_avx2.c \
	build/generated/reduce_ARG_F32_avx2.c build/generated/convert_plain.c build/generated/sheet_avx2.c \
	build/generated/moving_quantiles_avx2.c

# The tests start Python hundreds of times, and it should not compile the package each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: build demo test test-torch notebook lint lint-python lint-c format clean driver
.DELETE_ON_ERROR:

build: $(VENV)/.extension

demo: driver
	$(BIN)/python examples/article.py

# Each worker starts on its own part of the suite, so two seldom build one kernel or ask the
# oracles for the same values.
test: driver $(VENV)/.extra-test
	$(BIN)/python -m pytest -n auto --dist worksteal $(ARGS)

# PyTorch takes gigabytes and seconds to import, so each version has a folder that only these see.
TORCH ?= 2.10
test-torch: driver $(VENV)/.extra-test $(VENV)/torch-$(TORCH)
	PYTHONPATH=$(VENV)/torch-$(TORCH) $(BIN)/python -m pytest -n auto --dist worksteal -k 'torch or tensor' $(ARGS)

notebook: driver $(VENV)/.extra-dev
	PATH="$(abspath $(BIN)):$$PATH" jupyter execute examples/tour.ipynb --output ../build/tour

lint: build $(VENV)/.extra-dev
	@scripts/need clang-format clang-tidy
	@$(MAKE) --no-print-directory --jobs 2 --output-sync lint-python lint-c

lint-python:
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest clreduce._core

lint-c:
	@echo clang-format && clang-format --dry-run --Werror $(C_SOURCES)
	@echo clang-tidy && ls $(TIDIED) | xargs -P $$(nproc) -n 1 clang-tidy --quiet -p build \
		--extra-arg=-fno-caret-diagnostics

format: $(VENV)/.extra-dev
	@scripts/need clang-format
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	@clang-format -i $(C_SOURCES)

clean:
	rm -rf build dist *.egg-info clreduce/*.so $(VENV)/.extension

driver: build
	@PYTHON=$(BIN)/python scripts/need opencl

$(VENV)/.base:
	@PYTHON=$(PYTHON) scripts/need compiler python
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade pip setuptools 'numpy>=2.0'
	echo '$(CURDIR)' > "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/clreduce.pth"
	@touch $@

$(VENV)/.extra-%: pyproject.toml $(VENV)/.base
	$(BIN)/python -m pip install --quiet --only-deps '.[$*]'
	@touch $@

# PyTorch Geometric takes a while to follow a new PyTorch, so the newest comes without it.
$(VENV)/torch-%: | $(VENV)/.base
	$(BIN)/python -m pip install --quiet --no-compile --target $@ \
		$(if $(filter newest,$*),torch,'torch==$*.*' torch_geometric)

$(VENV)/.extension: setup.py scripts/kernel_text.py csrc/plan/specialisations.txt $(filter csrc/% kernels/%,$(C_SOURCES)) $(VENV)/.base
	$(BIN)/python setup.py --quiet build_ext --inplace
	@touch $@
