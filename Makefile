# Each target sets up what it needs. CMake does the building; see CMakePresets.json.

PYTEST := build/venv/bin/pytest
WERROR ?= OFF
FUZZ_SECONDS ?= 600
THREADED := base store source route journal commit job

.PHONY: all demo dev test soak sanitize fuzz bench-reader lint format clean setup-build setup-test
.PHONY: test-long sanitize-threads bench bench-memory compat property
.PHONY: reference package test-packages test-released test-seatunnel test-spark bench-spark

all: setup-build
	cmake --preset release -DPARTLOAD_WERROR=$(WERROR) >/dev/null
	cmake --build --preset release

dev: setup-build
	cmake --preset dev >/dev/null
	cmake --build --preset dev

test: all setup-test
	cmake --build --preset release --target unit_tests
	ctest --test-dir build --output-on-failure -j 2
	$(PYTEST) -n 3

# What would take `make test` past ten minutes.
test-long: all setup-test
	$(PYTEST) -n 2 -m long
	$(PYTEST) -n 2 -m "" $(filter-out %/check_packages.py,$(wildcard tests/slow/check_*.py))

demo: all
	scripts/demo

bench: all setup-test
	cmake --build --preset release --target reader_bench
	PYTHONPATH=tests build/venv/bin/python -m bench $(ARGS)

bench-memory: all setup-test
	PYTHONPATH=tests build/venv/bin/python -m bench.memory $(ARGS)

compat: all setup-test
	PYTHONPATH=tests build/venv/bin/python -m compat $(ARGS)

property: all setup-test
	cmake --build --preset release --target write_test
	PARTLOAD_PROPERTY_CASES=200 build/write_test --gtest_brief=1 --gtest_filter='Seeds/*'
	PARTLOAD_PROPERTY_CASES=1000 PARTLOAD_PROPERTY_GRAPHS=1000 $(PYTEST) -n 2 --dist worksteal tests/test_property.py

# Seeded loads under random kills and faults. TORTURE takes tests/torture.py's options.
torture: all setup-test
	build/venv/bin/python tests/torture.py $(TORTURE)

.PHONY: torture

sanitize: setup-build
	scripts/setup lint
	cmake --preset sanitize >/dev/null
	cmake --build --preset sanitize --target unit_tests
	ctest --test-dir build/sanitize --output-on-failure -j 2

# The engine is not built for ThreadSanitizer, so the tests that load it are left out.
sanitize-threads: setup-build
	scripts/setup lint
	cmake --preset threads >/dev/null
	cmake --build --preset threads --target $(THREADED:%=%_test)
	ctest --test-dir build/threads --output-on-failure -j 2 -R "^($(subst $() ,|,$(THREADED)))$$"

fuzz: setup-build
	scripts/setup lint
	scripts/fuzz $(FUZZ_SECONDS)

bench-reader: all
	cmake --build --preset release --target reader_bench
	build/reader_bench

soak: all setup-test
	$(PYTEST) -s tests/soak.py

lint: setup-build setup-test
	scripts/setup lint
	scripts/lint

format: setup-test
	scripts/setup lint
	scripts/lint --fix

reference: all
	build/partload manual markdown > docs/reference.md

test-released: all setup-test
	$(PYTEST) tests/slow/check_released.py

# The same job on Apache SeaTunnel and on partload; and the sources that Spark reads.
test-seatunnel: all setup-test
	$(PYTEST) -m "" tests/slow/check_seatunnel.py tests/test_spark_sources.py

test-spark: all setup-test
	$(PYTEST) -m "" tests/test_spark.py tests/test_executors.py tests/slow/check_spark.py

bench-spark: all setup-test
	scripts/setup jdbc
	PYTHONPATH=tests:python build/venv/bin/python -m bench.spark $(ARGS)

package: all
	scripts/setup package
	scripts/package

test-packages: package setup-test
	$(PYTEST) tests/slow/check_packages.py

clean:
	rm -rf build dist

setup-build:
	@scripts/setup build

setup-test:
	@scripts/setup test
