# Each target first installs the packages that it needs, from Debian 12 or from conda-forge, as
# cmake/conda/root.sh decides. To manage them yourself, use CMake.

BUILD ?= build
CMAKE_FLAGS ?=
PYTHON ?= python3
SANITIZED = $(BUILD)-sanitize
THREADED = $(BUILD)-sanitize-threads
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/frit-dev
VENV ?= $(TOOLS)/venv
PYTHON_TAG = $(shell $(PYTHON) -c 'import sys; print(sys.implementation.cache_tag)')
BENCH_VENV = $(TOOLS)/bench
JAX_VENV = $(TOOLS)/jax-$(PYTHON_TAG)
WHEEL_VENV = $(TOOLS)/wheel-$(PYTHON_TAG)
# Those that `make test-wheel` tries: the oldest and the newest that TensorFlow has.
WHEEL_PYTHONS ?= 3.10 3.14
LOCAL_WHEEL = $(BUILD)/local-wheel/frit-*.whl

CONDA_ROOT := $(shell FRIT_PACKAGES=$(FRIT_PACKAGES) cmake/conda/root.sh)
ifneq ($(CONDA_ROOT),)
export PATH := $(CONDA_ROOT)/toolchain/bin:$(PATH)
CHOOSE_CONDA := -DFRIT_CONDA_ROOT=$(CONDA_ROOT)
endif

INSTALL := cmake/install_packages.sh
CONFIGURE := cmake -S . -G Ninja --log-level=WARNING $(CHOOSE_CONDA) -C cmake/Toolchain.cmake $(CMAKE_FLAGS)
CTEST := ctest --output-on-failure --no-tests=error --timeout 900 -j $(shell nproc)
PIP = $(WHEEL_VENV)/bin/pip --quiet --disable-pip-version-check
PUBLISH = $(PYTHON) tests/benchmarks/compare/publish.py
# $(call UNITTEST,python,directory): tests that the user's own flags and cache cannot affect.
UNITTEST = env -u FRIT_FLAGS FRIT=$(abspath $(BUILD))/bin/frit FRIT_BUILD=$(abspath $(BUILD)) \
  FRIT_CUDA_DRIVER=$(or $(FRIT_CUDA_DRIVER),$(abspath $(BUILD))/tests/libfrit_driver_double.so) \
  XDG_CACHE_HOME=$(abspath $(BUILD))/tests/cache $(1) -m unittest discover -s tests/$(2) -p '*_test.py'

export PYTHON
# More jobs than cores only push each other out of the caches.
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell nproc)

.PHONY: build demo test test-all test-fleet test-tools test-python test-tensorflow test-jax jax-env wheel local-wheel test-wheel bench gpu-bundle sanitize docs clean \
  fuzz bench-scale bench-fleet bench-jax test-guide bench-kernels bench-models bench-ops bench-programs bench-quantized bench-venv programs-venv configure configure-tests configure-sanitize emulators tensorflow-env venv \
  sanitize-memory sanitize-threads sanitize-slice coverage
.NOTPARALLEL:

build: configure
	cmake --build $(BUILD) --target frit_cli

demo: configure
	cmake --build $(BUILD) --target frit_cli demo
	@echo
	@$(BUILD)/examples/demo examples/models/encoder

test: configure-tests
	cmake --build $(BUILD)
	$(CTEST) --test-dir $(BUILD)

test-all: emulators test test-fleet test-tools test-python test-tensorflow test-jax test-guide

# Without these, `make test` skips the instruction sets that this processor lacks.
emulators:
	@$(INSTALL) emulators

test-fleet: build
	@$(INSTALL) python servers
	$(call UNITTEST,$(PYTHON),fleet)

test-tools: configure-tests
	@$(INSTALL) python tools
	cmake --build $(BUILD) --target frit_cli frit_driver_double
	$(call UNITTEST,$(PYTHON),tools)

test-python: local-wheel
	$(PYTHON) -m venv --clear --without-pip $(BUILD)/python-env
	$(PIP) --python $(BUILD)/python-env/bin/python install --no-compile $(LOCAL_WHEEL)
	$(call UNITTEST,$(BUILD)/python-env/bin/python,python)

# TensorFlow is too large to install each time, so this environment borrows it from $(VENV).
tensorflow-env: build local-wheel venv
	$(PYTHON) -m venv --clear --without-pip $(BUILD)/tensorflow-env
	$(PIP) --python $(BUILD)/tensorflow-env/bin/python install --no-deps $(LOCAL_WHEEL)
	echo $(VENV)/lib/*/site-packages > $$(echo $(BUILD)/tensorflow-env/lib/*/site-packages)/tensorflow.pth

test-tensorflow: tensorflow-env
	@$(INSTALL) servers
	$(call UNITTEST,$(BUILD)/tensorflow-env/bin/python,tensorflow)

jax-env: local-wheel
	@cmake/make_venv.sh $(JAX_VENV) tests/jax/requirements.txt
	$(PIP) --python $(JAX_VENV)/bin/python install --no-deps --force-reinstall $(LOCAL_WHEEL)

# PjRt's header comes from TensorFlow's wheel.
test-jax: configure-tests jax-env venv
	cmake --build $(BUILD) --target frit_cli frit_driver_double
	FRIT_TENSORFLOW_INCLUDE=$$(echo $(VENV)/lib/*/site-packages/tensorflow/include) \
	  $(call UNITTEST,$(JAX_VENV)/bin/python,jax)

# The guide's first page installs the wheel.
test-guide: local-wheel
	@$(INSTALL) servers
	@cmake/make_venv.sh $(TOOLS)/guide tests/guide/requirements.txt
	$(PIP) --python $(TOOLS)/guide/bin/python uninstall --yes frit
	HF_HOME=$${HF_HOME:-$$HOME/.cache/huggingface} $(call UNITTEST,$(TOOLS)/guide/bin/python,guide)

# What `pip install .` builds. It needs no conda, so most tests use it.
local-wheel:
	@$(INSTALL) build python
	@cmake/make_venv.sh $(WHEEL_VENV) cmake/wheel/requirements.txt
	rm -f $(LOCAL_WHEEL)
	CMAKE_ARGS='$(CMAKE_FLAGS)' $(WHEEL_VENV)/bin/python -m build --wheel --no-isolation --outdir $(BUILD)/local-wheel

wheel:
	CMAKE_ARGS='$(CMAKE_FLAGS)' cmake/wheel/build.sh $(BUILD)/wheel $(TOOLS)

# It tests the wheel that is in dist/, so that a release is built once and tested on other machines.
test-wheel:
	@for version in $(WHEEL_PYTHONS); do \
	  environment=$(TOOLS)/test-wheel-$$version && \
	  cmake/wheel/python.sh $$environment $$version tests/wheel/requirements.txt && \
	  $$environment/bin/pip install --quiet --disable-pip-version-check --no-deps --force-reinstall dist/frit-*.whl && \
	  $(call UNITTEST,$$environment/bin/python,wheel) || exit; \
	done

# Each writes its figures into docs/performance.md, and some the README's too.
bench: bench-programs bench-jax bench-models bench-quantized bench-kernels bench-fleet bench-scale

bench-scale: build configure-tests
	@$(INSTALL) python
	cmake --build $(BUILD) --target frit_soak
	$(BUILD)/tests/frit_soak > $(BUILD)/soak.log
	tail -n 1 $(BUILD)/soak.log > $(BUILD)/soak.md
	$(PUBLISH) soak $(BUILD)/soak.md
	$(PYTHON) tests/benchmarks/scale/scale.py --frit $(BUILD)/bin/frit > $(BUILD)/scale.md; \
	  status=$$?; [ $$status != 1 ] && $(PUBLISH) scale $(BUILD)/scale.md && exit $$status

bench-kernels:
	@$(INSTALL) bench python
	@$(MAKE) --no-print-directory configure-tests
	cmake --build $(BUILD) --target frit_benchmarks
	$(BUILD)/tests/frit_benchmarks --benchmark_out=$(BUILD)/kernels.json
	$(PUBLISH) kernels $(BUILD)/kernels.json

bench-models: build local-wheel $(BUILD)/models.stamp
	$(PIP) --python $(BENCH_VENV)/bin/python install --no-deps --force-reinstall $(LOCAL_WHEEL)
	$(BENCH_VENV)/bin/python tests/benchmarks/compare/compare.py $(BUILD)/models/* \
	  --frit $(BUILD)/bin/frit --json $(BUILD)/models.json
	$(PUBLISH) models $(BUILD)/models.json

bench-ops: tensorflow-env
	FRIT_FLAGS='--auto_jit=on --min_cluster_size=1 --cache_dir=' \
	  $(BUILD)/tensorflow-env/bin/python -B tests/benchmarks/ops/sweep.py --frit $(BUILD)/bin/frit

bench-programs: local-wheel programs-venv
	$(PIP) --python $(TOOLS)/programs/bin/python install --no-deps --force-reinstall $(LOCAL_WHEEL)
	$(TOOLS)/programs/bin/python tests/benchmarks/programs/time_programs.py --json $(BUILD)/programs.json
	$(PUBLISH) programs $(BUILD)/programs.json

bench-quantized: build programs-venv $(BUILD)/models.stamp
	$(TOOLS)/programs/bin/python tests/benchmarks/compare/quantized.py $(BUILD)/models --frit $(BUILD)/bin/frit > $(BUILD)/quantized.md
	$(PUBLISH) quantized $(BUILD)/quantized.md

bench-jax: jax-env
	$(JAX_VENV)/bin/python tests/benchmarks/programs/time_programs.py --suite jax_programs --json $(BUILD)/jax.json
	$(PUBLISH) jax $(BUILD)/jax.json

bench-fleet: build $(BUILD)/models.stamp
	@$(INSTALL) servers
	env -u FRIT_FLAGS FRIT=$(abspath $(BUILD))/bin/frit $(PYTHON) tests/fleet/benchmark.py \
	  $(BUILD)/models/efficientnet_v2 $(BUILD)/models/vision_transformer > $(BUILD)/fleet.md
	$(PUBLISH) fleet $(BUILD)/fleet.md

$(BUILD)/models.stamp: $(wildcard tests/benchmarks/models/*.py) tests/benchmarks/requirements.txt | bench-venv
	rm -rf $(BUILD)/models
	$(BENCH_VENV)/bin/python tests/benchmarks/models/export.py $(BUILD)/models
	@touch $@

bench-venv:
	@$(INSTALL) python
	@cmake/make_venv.sh $(BENCH_VENV) tests/benchmarks/requirements.txt

programs-venv:
	@$(INSTALL) python
	@cmake/make_venv.sh $(TOOLS)/programs tests/benchmarks/programs/requirements.txt

gpu-bundle: configure-tests
	cmake --build $(BUILD) --target frit_gpu_suite
	tests/gpu_bundle/pack.sh $(BUILD) dist/frit-gpu-bundle.tar.xz

sanitize: sanitize-memory sanitize-threads

# LLVM and the other libraries are not instrumented, so checks that need them to be are off.
ASAN_OPTIONS := allow_user_poisoning=0:detect_container_overflow=0:allocator_may_return_null=1
sanitize-memory sanitize-slice: export LSAN_OPTIONS := suppressions=$(abspath tests/leaks.supp)
sanitize-memory: configure-sanitize
	ASAN_OPTIONS=$(ASAN_OPTIONS) cmake --build $(SANITIZED)
	rm -rf $(SANITIZED)/profiles
	ASAN_OPTIONS=$(ASAN_OPTIONS) $(CTEST) --test-dir $(SANITIZED)

# These need only the libraries that know no framework, and cross all of them.
sanitize-slice: configure-sanitize
	ASAN_OPTIONS=$(ASAN_OPTIONS) cmake --build $(SANITIZED) --target engine_test
	ASAN_OPTIONS=$(ASAN_OPTIONS) $(CTEST) --test-dir $(SANITIZED) -R '^engine_test$$'

sanitize-threads: export TSAN_OPTIONS := allocator_may_return_null=1:die_after_fork=0:suppressions=$(abspath tests/races.supp)
sanitize-threads:
	@$(INSTALL) build test sanitize
	@$(CONFIGURE) -B $(THREADED) -DFRIT_BUILD_TESTS=ON -DFRIT_SANITIZE=thread
	cmake --build $(THREADED) --target frit_concurrent_tests
	$(CTEST) --test-dir $(THREADED) -L concurrent

coverage: sanitize-memory
	tests/coverage.sh $(SANITIZED)

# A finding is left in $(SANITIZED)/findings. Each corpus stays, for the next run to go on from.
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= model checkpoint arrays ir cache flags service stablehlo run
fuzz: export LLVM_PROFILE_FILE := /dev/null
fuzz: configure-sanitize
	cmake --build $(SANITIZED) --target frit_fuzzer
	for target in $(FUZZ_TARGETS); do \
	  mkdir -p $(SANITIZED)/corpus/$$target $(SANITIZED)/findings/$$target && \
	  TEST_TMPDIR=/dev/shm/ ASAN_OPTIONS=$(ASAN_OPTIONS) FRIT_FUZZ_TARGET=$$target $(SANITIZED)/tests/frit_fuzzer \
	    -max_total_time=$(FUZZ_SECONDS) -timeout=60 -close_fd_mask=3 \
	    -artifact_prefix=$(SANITIZED)/findings/$$target/ $(SANITIZED)/corpus/$$target || exit; \
	done

docs: build
	$(BUILD)/bin/frit ops --markdown > docs/reference/ops.md

clean:
	rm -rf $(BUILD) $(SANITIZED) $(THREADED) build-tidy build-cp3* build-manylinux

configure:
	@$(INSTALL) build
	@test -f $(BUILD)/build.ninja || $(CONFIGURE) -B $(BUILD) -DFRIT_BUILD_TESTS=OFF

configure-tests:
	@$(INSTALL) build test
	@$(CONFIGURE) -B $(BUILD) -DFRIT_BUILD_TESTS=ON

# The tests, their coverage and the fuzzer share one build.
configure-sanitize:
	@$(INSTALL) build test sanitize
	@$(CONFIGURE) -B $(SANITIZED) -DFRIT_BUILD_TESTS=ON -DFRIT_COVERAGE=ON \
	  -DFRIT_SANITIZE=address,undefined,fuzzer-no-link

venv:
	@$(INSTALL) python
	@cmake/make_venv.sh $(VENV) tests/requirements.txt
