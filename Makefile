# Every target sets up what it needs in .venv. Only that first set-up uses the network.
PYTHON ?= python3
VENV ?= .venv
BIN = $(abspath $(VENV))/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check
ARGS ?=
STEPS ?= 1000000
PYTHONS ?= python3.11 python3.12 python3.13 python3.14
TWIN_TESTS = tests/twins tests/fuse tests/engine/test_whole_programs.py tests/ecosystem/test_adapters.py \
	tests/faults/test_interruptions.py tests/compatibility tests/programs tests/gradients
ENGINE_TESTS = tests/kernels tests/engine/test_planning.py tests/fuse

.PHONY: demo build test test-peers test-programs lint docs bench sanitize
.PHONY: test-clang test-wide test-oldest-numpy test-aarch64 test-pythons dist clean

demo: build $(VENV)/has-demo
	$(BIN)/python -m nd4jpy demo $(ARGS)

build: $(VENV)/has-package
	$(BIN)/python setup.py --quiet build_ext --inplace

test: build $(VENV)/has-test
	$(BIN)/python -m pytest $(ARGS)

# Other projects' own tests as fused calls. ARGS="--help" lists the options.
test-peers: build $(VENV)/has-test build/peers/packages/skimage
	$(BIN)/python -m tools.peers $(ARGS)

test-programs: build $(VENV)/has-test
	ND4JPY_RANDOM_STEPS=$(STEPS) $(BIN)/python -m pytest -s -k agree_with_numpy $(ARGS) \
		tests/engine/test_whole_programs.py tests/engine/test_random_programs.py

lint: $(VENV)/has-dev
	$(BIN)/ruff check .
	PATH="$(BIN):$$PATH" cython-lint $$(find nd4jpy -name '*.pyx' -o -name '*.pxd' -o -name '*.pxi')
	$(BIN)/mypy

# Any warning is an error, so a broken link or anchor fails the build. Only a fresh build sees them all.
docs: build $(VENV)/has-docs
	rm -rf build/docs
	$(BIN)/python -m sphinx -M html docs build/docs --quiet --fail-on-warning
	@echo "The manual is in build/docs/html/index.html"

# Peers take part where installed: `make .venv/has-bench` adds them all.
bench: build
	$(BIN)/python -m benchmarks $(ARGS)

# Each of these builds and tests a copy in build/, so that the modules in the checkout stay the fast ones.
sanitize: $(VENV)/has-test
	PYTHON=$(BIN)/python tools/test_variant.sh sanitize $(ARGS)

test-clang test-wide test-oldest-numpy test-aarch64: test-%: $(VENV)/has-test
	PYTHON=$(BIN)/python tools/test_variant.sh $* $(or $(ARGS),$(ENGINE_TESTS))

# Twins depend on the interpreter's bytecode.
test-pythons:
	for python in $(PYTHONS); do \
		PYTHON=$$python WORK=build/$$($$python -c 'import sys; print(sys.implementation.cache_tag)')-copy \
			tools/test_variant.sh other-python $(or $(ARGS),$(TWIN_TESTS)) || exit; \
	done

# The wheel is made from the sdist, which shows that the sdist is complete. It reuses what `build` has compiled.
dist: $(VENV)/has-dev
	rm -rf dist
	ND4JPY_BUILD_CACHE="$(abspath build)" $(BIN)/python -m build --no-isolation

clean:
	rm -rf build dist nd4jpy.egg-info
	find nd4jpy -name '*.so' -delete

# The last scikit-image whose wheel has its tests, kept apart from the one that the demo uses.
build/peers/packages/skimage: | $(VENV)/has-package
	$(INSTALL) --only-binary :all: --no-deps --target $(@D) scikit-image==0.25.2 imageio lazy_loader networkx tifffile

$(VENV)/has-package: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit("nd4jpy needs Python 3.11 or later: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) $$($(BIN)/python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"])')
	@echo "Compiling the kernels. The first build takes a few minutes."
	$(BIN)/python setup.py --quiet build_ext --inplace
	$(INSTALL) --no-build-isolation --editable .
	@touch $@

$(VENV)/has-demo $(VENV)/has-test $(VENV)/has-dev $(VENV)/has-docs $(VENV)/has-bench: $(VENV)/has-%: $(VENV)/has-package
	$(INSTALL) --no-build-isolation --editable '.[$*]'
	@touch $@
