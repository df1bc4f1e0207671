# Each target sets up what it needs: system libraries, a virtual environment and the build.
PYTHON ?= python3
VENV ?= .venv
MXNET_VENV ?= .venv-mxnet
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

.PHONY: build demo test lint format bench sanitize fuzz soak wheel clean

demo: build
	$(BIN)/safeio demo

# Incremental: only changed files are compiled.
build: $(VENV)/build.done
	$(BIN)/pip install --quiet --no-build-isolation --editable .

test: build $(VENV)/test.done
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --ignore tests/mxnet_parity
	scripts/test_mxnet.sh $(MXNET_VENV) $(BIN)/python

lint: $(VENV)/build.done $(VENV)/lint.done
	scripts/lint.sh

format: $(VENV)/lint.done
	ruff format .
	git ls-files '*.cpp' '*.h' | xargs clang-format -i

# make bench DATA=path/to/images-or.rec
bench: build $(VENV)/test.done
	scripts/system_packages.sh pkg-config libturbojpeg0-dev
	benchmarks/peers.sh
	$(BIN)/python -m benchmarks.images $(DATA) $(ARGS)

wheel:
	packaging/wheel.sh

clean:
	rm -rf build dist $(VENV) $(MXNET_VENV)

$(VENV)/pyvenv.cfg:
	scripts/system_packages.sh
	$(PYTHON) -m venv $(VENV)

.PRECIOUS: $(VENV)/%.done
$(VENV)/%.done: requirements/%.txt | $(VENV)/pyvenv.cfg
	$(BIN)/pip install --quiet --no-compile --requirement $<
	touch $@
