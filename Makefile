# Each target sets up what it needs: system libraries, a virtual environment and the build.
PYTHON ?= python3
VENV ?= .venv
MXNET_VENV ?= .venv-mxnet
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

.PHONY: build demo test lint docs format bench sanitize fuzz soak clang wheel clean

demo: build
	$(BIN)/safeio demo

# Incremental: only changed files are compiled.
build: $(VENV)/build.done
	$(BIN)/pip install --quiet --no-build-isolation --editable .

test: build $(VENV)/test.done
	scripts/s3_server.sh $(VENV)/s3
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --ignore tests/compat/mxnet_parity
	scripts/test_mxnet.sh $(MXNET_VENV) $(BIN)/python

lint: $(VENV)/build.done $(VENV)/lint.done
	scripts/lint.sh

docs: $(VENV)/docs.done
	mkdocs build

format: $(VENV)/lint.done
	ruff format .
	git ls-files '*.cpp' '*.h' | xargs clang-format -i

# make bench DATA=path/to/images-or.rec
bench: build $(VENV)/test.done
	scripts/system_packages.sh pkg-config libturbojpeg0-dev
	benchmarks/peers.sh
	$(BIN)/python -m benchmarks.images $(DATA) $(ARGS)

# make sanitize FORM=long
sanitize: clang build $(VENV)/test.done
	scripts/sanitize.sh $(FORM)

# make fuzz TARGETS="images ctf" FUZZ_SECONDS=60
fuzz: clang build $(VENV)/test.done
	scripts/fuzz.sh $(TARGETS)

soak: build $(VENV)/test.done
	PYTHONPATH=tests $(BIN)/python scripts/soak.py $(ARGS)

# The runtimes' package is named after clang's version; Ubuntu 22.04 has them in clang's own.
clang:
	scripts/system_packages.sh clang llvm procps
	ls "$$(clang -print-runtime-dir)"/libclang_rt.asan* >/dev/null 2>&1 || \
	  scripts/system_packages.sh "libclang-rt-$$(clang -dumpversion | cut -d. -f1)-dev"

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
