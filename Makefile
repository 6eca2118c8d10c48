# Every target does its own set-up: .venv with a CPU torch here, and Blender in ~/.cache/lmaik if there is none.

# The first Python that works. 3.14 comes last, as a dependency of bvhio has no wheel for it.
PYTHON ?= $(shell for p in python3.11 python3.12 python3.13 python3; do $$p -c 'import tomllib' 2>/dev/null && echo $$p && break; done)
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
# The major versions of Blender to test in, such as "4 5". By default, whichever is found first.
SERIES ?=
# The add-on's relative imports resolve only at the place where Blender installs it.
INSTALLED := build/typecheck/bl_ext/user_default/lmaik

.PHONY: demo test test-core test-blender lint types bench zip

demo: $(READY)
	$(BIN)/lmaik bake examples/walk.json --out-dir out
	$(BIN)/lmaik preview out/walk.bvh --out out/walk.png
	$(BIN)/lmaik preview out/walk.bvh --out out/walk.gif

test: test-core test-blender

test-core: $(READY)
	$(BIN)/python -m pytest -q

test-blender: $(READY)
	$(if $(SERIES),for s in $(SERIES); do $(BIN)/python -m tools.blender --series $$s test -q || exit; done,$(BIN)/python -m tools.blender test -q)

lint: types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

types: $(READY)
	mkdir -p $(INSTALLED) && touch $(INSTALLED)/__init__.py && ln -sfn ../../../../../addon ../../../../../lmaik_core $(INSTALLED)
	MYPYPATH=build/typecheck $(BIN)/mypy -p bl_ext.user_default.lmaik -p tools -p benchmarks -m build_addon

# Some rows only: make bench ROWS="solve bake"
bench: $(READY)
	$(BIN)/python -m benchmarks $(ROWS)

zip: $(READY)
	$(BIN)/python build_addon.py

$(READY): pyproject.toml
	$(or $(PYTHON),$(error Python 3.11 or later is needed)) -m tools.make_venv $(VENV)
	touch $@
