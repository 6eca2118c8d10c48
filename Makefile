# Every target does its own set-up: .venv here, and Blender in ~/.cache/lmaik if there is none.

PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
# The major versions of Blender to test in. With "4 5", the torch zip is tested in the first and the portable one in the
# last. By default both are tested in whichever Blender is found first.
SERIES ?=
# The official builds for `test-official`: both LTS releases on NumPy 1, and the newest.
OFFICIAL ?= 4.2 4.5 5.3
FIRST_BLENDER = $(BIN)/python -m tools.blender $(addprefix --series=,$(firstword $(SERIES)))
LAST_BLENDER = $(BIN)/python -m tools.blender $(addprefix --series=,$(lastword $(SERIES)))
# Each job's output in one piece, where make can do that: macOS's is too old.
IN_TURN := $(if $(filter output-sync,$(.FEATURES)),--output-sync=target)
# The add-on's relative imports resolve only at the place where Blender installs it.
INSTALLED := build/typecheck/bl_ext/user_default/lmaik

.PHONY: demo test test-core test-blender test-portable test-official test-oldest blenders lint types bench zip portable-zip

demo: $(READY)
	$(BIN)/lmaik bake examples/walk.json --out-dir out
	$(BIN)/lmaik preview out/walk.bvh --out out/walk.png
	$(BIN)/lmaik preview out/walk.bvh --out out/walk.gif

# The three suites run side by side, each on one thread.
test: $(READY)
	OMP_NUM_THREADS=1 $(MAKE) --old-file=$(READY) --jobs=3 --keep-going $(IN_TURN) test-core test-blender test-portable

test-core: $(READY)
	$(BIN)/python -m pytest -q

test-blender: blenders
	$(FIRST_BLENDER) test -q

test-portable: blenders
	$(LAST_BLENDER) --portable test -q

# On arm64 these are emulated, and ten times as slow, so they run only the tests that tell builds apart.
test-official: $(addprefix test-official-,$(OFFICIAL))

test-official-%: $(READY)
	$(BIN)/python -m tools.blender --series=$* --portable test -q -m "builds or oldest"

# A few of them on Python 3.11 and NumPy 1.24. It waits for the other Blenders, as apt runs only once at a time.
test-oldest: blenders
	$(BIN)/python -m tools.blender --series=4.2 --portable test -q -m oldest

blenders: $(READY)
	$(FIRST_BLENDER) fetch
	$(LAST_BLENDER) fetch

lint: types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

types: $(READY)
	mkdir -p $(INSTALLED) && touch $(INSTALLED)/__init__.py && ln -sfn ../../../../../addon ../../../../../lmaik_core $(INSTALLED)
	MYPYPATH=build/typecheck $(BIN)/mypy -p bl_ext.user_default.lmaik -p tools -p benchmarks -m build_addon

# Some rows only: make bench ROWS="solve bake". To update docs/speed.md: make bench ROWS=--write
bench: $(READY)
	$(BIN)/python -m benchmarks $(ROWS)

zip: $(READY)
	$(BIN)/python build_addon.py

portable-zip:
	$(PYTHON) build_addon.py --platform any

$(READY): pyproject.toml .python-version
	$(PYTHON) -m tools.make_venv $(VENV)
	touch $@
