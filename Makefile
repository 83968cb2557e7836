# Each target does its own set-up. ARGS goes to the program that run, bench or compat starts.

BUILD ?= build
VENV ?= .venv
JOBS ?= $(shell nproc)
export VENV
# The tests start Python hundreds of times, and an installed package has its bytecode.
unexport PYTHONDONTWRITEBYTECODE

# These two are quoted for the shell, since the checkout's path may hold spaces and quotes.
quote = '$(subst ','\'',$(1))'
bin := $(call quote,$(abspath $(VENV))/bin)
dev := $(call quote,$(abspath $(BUILD))/dev)
# Where set-up puts NVRTC if there is no toolkit. C programs have to be told.
export WHERRY_CUDA_WHEELS ?= $(abspath $(VENV))/nvidia
export PYTHONPATH := $(abspath $(BUILD))/dev/python$(if $(PYTHONPATH),:$(PYTHONPATH))

with_python := -DWHERRY_PYTHON=ON -DPython_EXECUTABLE=$(bin)/python
configure = cmake -S . -B $(1) -GNinja --log-level=WARNING $(2)
ninja := ninja -j $(JOBS) -C
ctest := ctest -j $(JOBS) --output-on-failure --no-tests=error --test-dir
c_files = $(shell find bench examples include python src tests \
                       -name '*.[ch]' -o -name '*.[ch]pp' -o -name '*.cuh')

.NOTPARALLEL:
.PHONY: help run test lint format sanitize bench compat packages symbols clean developer-build

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-9s %s\n", $$1, $$2 }' Makefile

run: ## run the heat diffusion example on the best device, and write heat.png
	@scripts/setup.sh run
	@$(call configure,$(BUILD)/run,$(with_python)) >/dev/null
	@$(ninja) $(BUILD)/run wherry_python
	PYTHONPATH=$(BUILD)/run/python $(bin)/python -m wherry run examples/heat.py $(ARGS)

developer-build:
	@scripts/setup.sh test
	@$(call configure,$(dev),-DWHERRY_DEVELOPER=ON $(with_python))
	@$(ninja) $(dev)

test sanitize: export WHERRY_CACHE_DIR ?= $(abspath $(BUILD))/kernel-cache
test: developer-build ## run the C and Python tests; WHERRY_REQUIRE=cuda fails without a GPU
	@status=0; \
	$(ctest) $(dev) || status=1; \
	$(bin)/python -m pytest -q -n $(JOBS) --dist loadfile --timeout 600 || status=1; \
	exit $$status

lint: ## check format, clang-tidy, ruff and mypy
	@scripts/setup.sh lint
	@$(call configure,$(dev),-DWHERRY_DEVELOPER=ON $(with_python))
	@status=0; \
	clang-format --dry-run --Werror $(c_files) || status=1; \
	$(bin)/ruff format --check . || status=1; \
	$(bin)/ruff check . || status=1; \
	$(bin)/mypy || status=1; \
	scripts/tidy.sh $(dev) $(JOBS) || status=1; \
	exit $$status

format: ## rewrite the code in the project's format
	@scripts/setup.sh lint
	@clang-format -i $(c_files)
	$(bin)/ruff format .

SANITIZERS ?= address,undefined thread
sanitize: ## run the C tests under AddressSanitizer, UBSan and ThreadSanitizer
	@scripts/setup.sh test
	@for kinds in $(SANITIZERS); do scripts/sanitize.sh $$kinds $(BUILD) $(JOBS) || exit; done

bench: ## time Wherry beside its peers; PEERS=FOLDER brings PyCUDA, ARGS=--list shows the rows
	@scripts/setup.sh bench
	@$(call configure,$(BUILD)/bench,-DWHERRY_DEVELOPER=ON -DWHERRY_LTO=ON $(with_python))
	@$(ninja) $(BUILD)/bench wherry_python bench/all examples/all
	PYTHONPATH=$(call quote,$(abspath $(BUILD))/bench/python) $(bin)/python bench/run.py --build $(BUILD)/bench $(ARGS)

compat: developer-build ## run PyCUDA's and PyOpenCL's own tests on the drop-ins
	$(bin)/python tests/compat/run.py $(ARGS)

packages: ## install the last commit from a wheel, an sdist and git, with no CUDA toolkit in sight
	@scripts/setup.sh run
	tests/install/packages.sh $(ARGS)

symbols: developer-build ## rewrite the lists of exported symbols, after a change to the public API
	tests/install/symbols.sh $(dev)/libwherry.so --write
	tests/install/symbols.sh $(dev)/libwherry_mpi.so --write

clean: ## remove the builds
	rm -rf $(BUILD)
