.PHONY: all core test clean

all: build/build.ninja
	cmake --build build

build/build.ninja:
	cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=RelWithDebInfo

# The C library and the command alone.
core: build/build.ninja
	cmake --build build --target core

test: build/build.ninja
	cmake --build build --target tests$(if $(AREA),_$(AREA))
	ctest --test-dir build --output-on-failure $(if $(AREA),-L '^$(AREA)$$')

clean:
	rm -rf build
