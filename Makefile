# The front door: CMake does the building. docs/development.md describes the goals and their variables.

TARGET = native
PREFIX = /usr/local
JOBS := $(shell getconf _NPROCESSORS_ONLN)

build = build$(if $(filter-out native,$(TARGET)),/$(TARGET))
toolchain = $(if $(filter-out native,$(TARGET)),--toolchain cmake/targets/$(TARGET).cmake)
other_targets = swift-6.0 arm64
known_targets = native $(basename $(notdir $(wildcard cmake/targets/*.cmake)))
ifeq ($(filter $(TARGET),$(known_targets)),)
$(error there is no TARGET called $(TARGET); choose from $(known_targets))
endif

# $(call make,CMAKE_TARGET,PACKAGE_GROUPS). The tests are configured once their packages are there.
define make
@scripts/install-packages build $(2) $(TARGET)
@$(if $(2),grep -qs '^TALON_TESTS:BOOL=ON' $(build)/CMakeCache.txt &&) test -e $(build)/build.ninja || \
  cmake -S . -B $(build) -G Ninja --log-level=WARNING --no-warn-unused-cli $(toolchain) $(if $(2),-DTALON_TESTS=ON)
@cmake --build $(build) --parallel $(JOBS) --target $(1)
endef

.PHONY: all core demo test test-all bench fuzz tidy install deb clean
.NOTPARALLEL:
MAKEFLAGS += --no-print-directory

all:
	$(call make,all)

# The C library, the agent and the command, without the Swift module.
core:
	$(call make,core)

demo: all
	@cmake --install $(build) --prefix $(build)/demo >/dev/null
	@examples/hello/demo.sh $(build)/demo

test:
	$(call make,tests$(if $(AREA),_$(AREA)),test)
	@scripts/python scripts/run_tests.py $(build) --parallel $(JOBS) \
	  $(if $(AREA),-L '^$(AREA)$$',-LE '^on-request$$') $(if $(MATCH),-R '$(MATCH)') $(CTEST_OPTIONS)

test-all: test
	@status=0; for target in $(other_targets); do \
	  echo "== $$target"; $(MAKE) test TARGET=$$target || status=1; done; exit $$status

bench:
	$(call make,all,test bench)
	@status=0; for script in bench/$(or $(AREA),*)/bench_*.py; do \
	  echo "== $$script"; TALON_BUILD='$(CURDIR)/$(build)' scripts/python $$script || status=1; done; exit $$status

# The seeds come from the native build.
fuzz: TARGET = fuzz
fuzz:
	@$(MAKE) core TARGET=native
	$(call make,$(if $(NAME),$(NAME)_fuzz,fuzzers),test)
	@scripts/python scripts/run_fuzzers.py $(build) --jobs $(JOBS) $(if $(NAME),--name $(NAME)) \
	  $(if $(DURATION),--seconds $(DURATION))

# Generated headers come from the build, so it runs first.
tidy:
	$(call make,core,test lint)
	@scripts/python scripts/run_tidy.py $(build) $(JOBS)

install: all
	cmake --install $(build) --prefix "$(PREFIX)"

deb:
	$(call make,package,deb)

clean:
	rm -rf build
