# CMake does the building; docs/install.md lists the variables.
BUILD ?= build
PREFIX ?= /usr/local
CORES := $(shell nproc)
RANKS ?= $(or $(word 2,$(FOUND)),$(CORES))
JOBS ?= $(CORES)
TIER ?= laptop
CMAKE_FLAGS ?=

# Read when a recipe is about to run, and so after the build that writes the cache.
cached = $(shell sed -n 's/^$(1):[A-Z]*=//p' $(BUILD)/CMakeCache.txt)
MPIEXEC ?= $(call cached,MPIEXEC_EXECUTABLE)
PYTHON ?= $(call cached,SYMNMF_PYTHON)
# The scripts in run/ and verify/ take the program and its launcher from the environment.
script_for = SYMNMF=$(abspath $(1)) SYMNMF_MPIEXEC="$(MPIEXEC)" \
  PYTHONPATH=$(CURDIR)/run:$(CURDIR)/verify/e2e:$(CURDIR)/build/deps$${PYTHONPATH:+:$$PYTHONPATH} $(PYTHON) -B
SCRIPT = $(call script_for,$(BUILD)/symnmf)
# The package as `make python` lays it out, in an environment with what it and its tests need.
VENV = $(CURDIR)/build/venv/bin/python
WITH_PACKAGE = SYMNMF=$(abspath $(BUILD))/symnmf SYMNMF_MPIEXEC="$(MPIEXEC)" \
  PYTHONPATH=$(abspath $(BUILD))/python:$(CURDIR)/run:$(CURDIR)/verify/e2e \
  PYTHONPYCACHEPREFIX=$(CURDIR)/build/venv/bytecode \
  LD_LIBRARY_PATH=$(CURDIR)/build/venv/lib$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH} $(VENV)
# Where nothing may be fetched, the package is left out.
PACKAGE = $(if $(SYMNMF_NO_INSTALL),,python)
GENERATOR = $$(test ! -f $(1)/CMakeCache.txt && command -v ninja >/dev/null && echo -G Ninja)
SETUP = run/setup.sh

.PHONY: build run python python-options wheel test simulated-device test-device test-device-all test-device-ranks test-races test-arm test-r test-wheel verify bench solvers lint install package cuda cuda-check bundle test-slurm fuzz clean
.NOTPARALLEL:

build:
	@$(SETUP)
	@cmake -B $(BUILD) $(call GENERATOR,$(BUILD)) --log-level=WARNING \
	  $(if $(Kokkos_ROOT),-UKokkos_DIR -DKokkos_ROOT=$(Kokkos_ROOT)) $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD) -j $(JOBS) --target symnmf_app

# One rank a GPU where there are some, and a Kokkos for them; else one a core.
ifneq ($(filter run,$(MAKECMDGOALS)),)
FOUND := $(shell run/find_gpus.sh "$(Kokkos_ROOT)")
endif
run: $(firstword $(FOUND) build)
	$(MPIEXEC) -n $(RANKS) $(BUILD)/symnmf cluster planted:6000 -o out
	$(BUILD)/symnmf report out

.PHONY: build-tests
build-tests: build
	@$(SETUP) test
	@cmake -B $(BUILD) -DSYMNMF_TESTS=ON --log-level=WARNING >/dev/null
	@cmake --build $(BUILD) -j $(JOBS)

python: build
	@$(SETUP) python
	@cmake -B $(BUILD) -DSYMNMF_MODULE=ON -DPython_EXECUTABLE=$(VENV) --log-level=WARNING >/dev/null
	@cmake --build $(BUILD) -j $(JOBS) --target symnmf_module

python-options: python
	@$(SETUP) lint
	$(WITH_PACKAGE) run/python_options.py | build/deps/bin/ruff format - >src/python/symnmf/_options.py

# Tests run side by side, and their ranks give way to each other. MPI starts sooner if it need not
# look for networks and buses.
SHARING = LD_PRELOAD=$(abspath $(BUILD))/libsymnmf_yielding.so UCX_TLS=self,sysv \
  HWLOC_COMPONENTS=no_os,stop HWLOC_PLUGINS_PATH=/nonexistent OPENBLAS_NUM_THREADS=1
PYTEST = -m pytest -q -p no:cacheprovider $(if $(SYMNMF_NO_INSTALL),,-n $(JOBS))
test: build-tests $(PACKAGE)
	$(SHARING) ctest --test-dir $(BUILD) --output-on-failure -j $(JOBS) -E on_8_ranks
	$(SHARING) $(SCRIPT) $(PYTEST) verify/e2e
	$(if $(PACKAGE),$(SHARING) $(WITH_PACKAGE) $(PYTEST) verify/python)

# The GPU form on a simulated device. The second target adds the end-to-end tests, but for two:
# that form is never installed, and a limit on the host's memory stops the simulator itself.
ON_DEVICE = $(SHARING) $(call script_for,$(BUILD)/device/symnmf) $(PYTEST)
simulated-device: build-tests
	@$(SETUP) device
	@cmake -B $(BUILD) -DSYMNMF_SIMULATED_DEVICE=ON --log-level=WARNING >/dev/null
	@cmake --build $(BUILD) -j $(JOBS) --target simulated_device

test-device: simulated-device
	$(ON_DEVICE) verify/device/test_device.py verify/device/test_libraries.py

test-device-all: test-device
	$(ON_DEVICE) verify/e2e -k "not an_installed_copy and not one_rank_out_of_memory"
	$(ON_DEVICE) verify/device/test_half_tiles.py

# The scripts of the published tier at a small n, on 4 and on 64 simulated GPUs, and the error that
# truncating sums leave.
PUBLISHED = $(SHARING) SYMNMF_RESOURCE=gpu $(call script_for,$(BUILD)/device/symnmf)
test-device-ranks: simulated-device
	$(PUBLISHED) run/study.py planted --tier published --ranks 64 --largest 4000 --seeds 1
	$(PUBLISHED) run/study.py tensor_cores --ranks $(RANKS)
	$(PUBLISHED) run/paper.py --size 5000 --ranks 64 --out $(BUILD)/device/paper

# A build of its own, under ThreadSanitizer.
test-races: build-tests
	@$(MAKE) --no-print-directory build-tests BUILD=$(BUILD)/races \
	  CMAKE_FLAGS="-DSYMNMF_PARQUET=OFF -DCMAKE_CXX_FLAGS='-fsanitize=thread -g1'"
	$(SHARING) $(call script_for,$(BUILD)/races/symnmf) $(PYTEST) verify/races

test-arm:
	@$(SETUP) && $(SETUP) test && $(SETUP) arm
	verify/arm/test_arm.sh $(BUILD)/arm

test-r: python
	@$(SETUP) r
	PYTHONPATH=$(abspath $(BUILD))/python RETICULATE_PYTHON=$(CURDIR)/build/r-venv/bin/python \
	  Rscript examples/from_r.R inputs/sample_prices.csv

# A wheel serves the Python that builds it, which WHEEL_PYTHON can name.
wheel:
	@$(SETUP) && $(SETUP) wheel
	rm -rf $(BUILD)/wheel dist
	$(or $(WHEEL_PYTHON),build/wheel-venv/bin/python) -m pip wheel -q --no-deps -w $(BUILD)/wheel .
	PATH=$(CURDIR)/build/wheel-venv/bin:$$PATH python run/packaging/standalone_wheel.py $(BUILD)/wheel/*.whl dist

test-wheel: python wheel
	@$(SETUP) root
	verify/wheel/minimal_root.sh dist/symnmf-*.whl
	verify/wheel/from_source.sh $(BUILD)/symnmf $(or $(WHEEL_PYTHON),$(VENV))

NOTEBOOK = $(if $(filter laptop,$(TIER)),$(PACKAGE))
verify: $(if $(filter laptop,$(TIER)),build-tests,build) $(NOTEBOOK)
	$(if $(filter laptop,$(TIER)),ctest --test-dir $(BUILD) --output-on-failure -R on_8_ranks)
	$(if $(filter laptop,$(TIER)),SYMNMF_EVEN_SHARDS=0 $(SHARING) $(SCRIPT) $(PYTEST) verify/e2e)
	@$(if $(NOTEBOOK),$(SETUP) notebook)
	$(if $(NOTEBOOK),$(WITH_PACKAGE),$(SCRIPT)) run/study.py planted --tier $(TIER) --ranks $(RANKS) \
	  --work $(BUILD)/verify --record $(BUILD)/verify/$(TIER).json
	$(if $(filter laptop,$(TIER)),$(SCRIPT) run/study.py hard --ranks $(RANKS))
	$(if $(filter laptop,$(TIER)),$(SCRIPT) run/study.py stopping --ranks $(RANKS))
	$(if $(filter node,$(TIER)),$(SCRIPT) run/study.py sampled --ranks $(RANKS))

bench: build-tests
	@$(SETUP) bench
	$(SCRIPT) run/study.py kernels $(BUILD)/symnmf_bench

solvers: build
	$(SCRIPT) run/study.py solvers --ranks $(RANKS) $(if $(SYMNMF_DATA),--markets $(SYMNMF_DATA)/markets)

lint: build-tests python
	@$(SETUP) lint
	run/lint.sh $(BUILD)

install: build
	cmake --install $(BUILD) --prefix $(abspath $(PREFIX))

package: build
	cd $(BUILD) && cpack

# Kokkos_ROOT names the CUDA Kokkos here. `symnmf` itself stays a CPU build, so that it starts on
# nodes with no driver; HOST_KOKKOS_ROOT names its Kokkos where Debian's is not installed.
cuda:
	@test -n "$(Kokkos_ROOT)" || { echo "make cuda needs Kokkos_ROOT=<a Kokkos built with CUDA>; see docs/gpu.md"; exit 2; }
	@env -u Kokkos_ROOT -u MAKEFLAGS $(MAKE) --no-print-directory build-tests BUILD=$(BUILD) \
	  CMAKE_FLAGS="$(CMAKE_FLAGS)" $(if $(HOST_KOKKOS_ROOT),Kokkos_ROOT=$(HOST_KOKKOS_ROOT))
	@cmake -B $(BUILD)/cuda $(call GENERATOR,$(BUILD)/cuda) --log-level=WARNING -UKokkos_DIR -DKokkos_ROOT=$(Kokkos_ROOT) \
	  -DSYMNMF_REQUIRE_CUDA=ON -DSYMNMF_TESTS=ON $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD)/cuda -j $(JOBS)
	ln -f $(BUILD)/cuda/symnmf-cuda $(BUILD)/symnmf-cuda

cuda-check:
	@$(SETUP)
	run/cuda_check.sh $(BUILD)/cuda-check

# Arrow alone would fill the archive, so the bundle is built without it.
bundle:
	@rm -f $(BUILD)/for-bundle/symnmf-cuda
	@$(MAKE) --no-print-directory $(if $(Kokkos_ROOT),cuda,build-tests) BUILD=$(BUILD)/for-bundle \
	  CMAKE_FLAGS="$(CMAKE_FLAGS) -DSYMNMF_PARQUET=OFF"
	run/bundle/pack.sh $(BUILD)/for-bundle $(BUILD)/symnmf-bundle.tar.xz

test-slurm: python
	@$(SETUP) slurm
	PYTHONPATH=$(abspath $(BUILD))/python verify/slurm/test_slurm.sh $(abspath $(BUILD))/symnmf $(VENV)

fuzz: build
	@$(SETUP) fuzz
	verify/fuzz/run.sh $(BUILD) $(FUZZ_SECONDS)

clean:
	rm -rf $(BUILD)
