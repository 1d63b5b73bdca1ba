# Each target first installs the Debian packages that it needs. To manage them yourself, use CMake.

BUILD ?= build
CMAKE_FLAGS ?=
VENV ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/frit-dev/venv

INSTALL := cmake/install_packages.sh
CONFIGURE := cmake -S . -G Ninja --log-level=WARNING \
  -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
  -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld-22 -DCMAKE_SHARED_LINKER_FLAGS=-fuse-ld=lld-22 $(CMAKE_FLAGS)
CTEST := ctest --output-on-failure --no-tests=error --timeout 900 -j $(shell nproc)

# So that other checkouts find their objects in ccache too.
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := 1

.PHONY: build demo test test-all test-tensorflow bench gpu-bundle sanitize docs clean configure configure-tests venv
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

test-all: test test-tensorflow

test-tensorflow: build venv
	FRIT=$(abspath $(BUILD))/bin/frit $(VENV)/bin/python -m unittest discover -s tests/tensorflow -p '*_test.py'

bench: configure-tests
	cmake --build $(BUILD) --target frit_benchmarks
	$(BUILD)/tests/frit_benchmarks

gpu-bundle: configure-tests
	cmake --build $(BUILD) --target frit_gpu_suite
	tests/gpu_bundle/pack.sh $(BUILD) dist/frit-gpu-bundle.tar.xz

# LLVM and the other libraries are not instrumented, so checks that need them to be are off.
sanitize:
	@$(INSTALL) build test sanitize
	$(CONFIGURE) -B $(BUILD)-sanitize -DFRIT_BUILD_TESTS=ON -DFRIT_SANITIZE=address,undefined
	cmake --build $(BUILD)-sanitize
	ASAN_OPTIONS=allow_user_poisoning=0:detect_container_overflow=0:allocator_may_return_null=1 \
	  $(CTEST) --test-dir $(BUILD)-sanitize

docs: build
	$(BUILD)/bin/frit ops --markdown > docs/ops.md

clean:
	rm -rf $(BUILD) $(BUILD)-sanitize

configure:
	@$(INSTALL) build
	@test -f $(BUILD)/build.ninja || $(CONFIGURE) -B $(BUILD) -DFRIT_BUILD_TESTS=OFF

configure-tests:
	@$(INSTALL) build test
	@$(CONFIGURE) -B $(BUILD) -DFRIT_BUILD_TESTS=ON

# The copy records what was installed, because a new checkout's file times say nothing.
venv:
	@$(INSTALL) python
	@cmp -s tests/requirements.txt $(VENV)/requirements.txt || { \
	  echo "Installing tests/requirements.txt into $(VENV)" && \
	  python3 -m venv --clear $(VENV) && \
	  $(VENV)/bin/pip install --quiet --disable-pip-version-check -r tests/requirements.txt && \
	  cp tests/requirements.txt $(VENV)/requirements.txt; }
