# Short names for the everyday jobs. CMake does the building; see CMakePresets.json.

VENV := .venv
PYTHON := $(VENV)/bin/python

.PHONY: all demo test test-neon conformance packages test-packages lint format bench sanitize clean
.PHONY: instrumented fuzz

all:
	@tools/install build
	@test -f build/build.ninja || cmake --preset release
	@cmake --build build

demo: all
	@examples/demo

test:
	@tools/install build test
	cmake --preset release -DTRUESHAPE_TESTS=ON
	cmake --build build
	build/trueshape_tests --gtest_brief=1
	$(PYTHON) -m pytest tests/cli

test-neon:
	@tools/install build neon
	cmake --preset neon
	cmake --build build-neon
	qemu-aarch64 build-neon/kernel_tests --gtest_brief=1

conformance: all
	@tools/install test conformance
	$(PYTHON) -m pytest -n auto --dist loadfile tests/conformance

packages: all
	@tools/install packages
	tools/pack

test-packages: packages
	@tools/install test conformance
	$(PYTHON) -m pytest -n auto --dist loadfile tests/packages

lint:
	@tools/install build test packages lint
	tools/lint

format:
	@tools/install lint
	tools/lint --format

bench: all
	@tools/install conformance bench
	$(PYTHON) bench/race.py $(ARGS)

instrumented:
	@tools/install build test sanitize
	cmake --preset sanitize
	cmake --build build-sanitize

# With fewer random models, and without the one that takes a minute to meet the limit on nodes.
sanitize: instrumented
	build-sanitize/thread_pool_tests --gtest_brief=1
	build-sanitize/trueshape_tests --gtest_brief=1
	TRUESHAPE_BIN=build-sanitize/trueshape TRUESHAPE_CORRUPTIONS=140 TRUESHAPE_MODELS=40 \
	  $(PYTHON) -m pytest -n auto tests/cli -k 'not one_finding[--nodes]'

fuzz: instrumented
	TRUESHAPE_BIN=build-sanitize/trueshape PYTHONPATH=tests $(PYTHON) -m fuzz.run $(ARGS)

clean:
	rm -rf build build-dev build-neon build-sanitize dist js/dist js/native
