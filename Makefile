# The short way in, on Debian or Ubuntu: each target first installs the packages that it lacks.
# Plain CMake works too; docs/building.md has its options, which CMAKE_OPTIONS passes on.

VENV := build/venv
CONFIGURE := cmake -S . -B build -G Ninja --log-level=NOTICE -DCMAKE_UNITY_BUILD=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
JOBS := $(shell nproc)

.NOTPARALLEL:
.PHONY: build demo test build-tests lint format fuzz kernels test-drivers test-network test-races test-arm64 test-packages install deb wheel clean

build:
	@scripts/install-packages build
	$(CONFIGURE) $(CMAKE_OPTIONS)
	cmake --build build --parallel $(JOBS) --target tercet tercet_shared

demo: build
	@scripts/demo build/tercet

test: build-tests
	@scripts/test

build-tests: $(VENV)/ready
	@scripts/install-packages build test
	$(CONFIGURE) -DTERCET_TESTS=ON -DTERCET_PYTHON=ON -DPython_EXECUTABLE="$(CURDIR)/$(VENV)/bin/python" $(CMAKE_OPTIONS)
	cmake --build build --parallel $(JOBS)

lint: build-tests
	@scripts/install-packages lint
	@scripts/lint

format: $(VENV)/ready
	@scripts/install-packages lint
	git ls-files '*.cpp' '*.hpp' '*.h' '*.cl' | xargs clang-format-19 -i
	$(VENV)/bin/ruff format

fuzz:
	@scripts/install-packages build fuzz
	@scripts/fuzz $(SECONDS)

# NVRTC of CUDA 12 is the last that knows sm_61.
kernels: build $(VENV)/ready
	@scripts/install-packages kernels
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --upgrade --target build/nvrtc 'nvidia-cuda-nvrtc-cu12==12.*'
	$(VENV)/bin/python bench/compile_kernels.py

test-drivers:
	$(MAKE) build-tests CMAKE_OPTIONS="$(CMAKE_OPTIONS) -DTERCET_WHOLE_DRIVER_TESTS=ON"
	ctest --test-dir build --parallel $(JOBS) --output-on-failure --tests-regex 'rusticl|small_card'; \
	  status=$$?; $(CONFIGURE) -DTERCET_WHOLE_DRIVER_TESTS=OFF; exit $$status

test-network: build
	@scripts/install-packages test network
	@scripts/test-network build/tercet

test-races:
	@scripts/install-packages build test
	@scripts/test-races

test-arm64:
	@scripts/install-packages build arm64
	@scripts/test-arm64

test-packages: deb wheel
	@scripts/test-packages

install: build
	cmake --install build --strip $(if $(PREFIX),--prefix "$(PREFIX)")

deb: build
	@scripts/install-packages package
	cpack --config build/CPackConfig.cmake -B build/cpack
	mkdir -p dist && cp build/cpack/*.deb dist/

wheel: $(VENV)/ready
	@scripts/install-packages build package
	@scripts/build-wheel

$(VENV)/ready: requirements-dev.txt
	@scripts/install-packages python
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

clean:
	rm -rf build build-* dist
