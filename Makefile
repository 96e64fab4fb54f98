PYTHON ?= python3
NEWEST_PYTHON ?= python3.13
VENV ?= .venv
BIN = $(VENV)/bin
TEST_EXTRAS = dev,adapt,foreign,studio,train
# Pinned, so that a CPU build that pip can find is kept. Without one, pip takes a CUDA build of several GB.
TORCH = torch==2.13.0

.PHONY: demo test lint test-installs test-newest wheel

demo: $(VENV)/.runtime
	$(BIN)/facewire display --source demo --bars $(if $(shell test -t 0 && echo terminal),--loop)

test: $(VENV)/.tests
	$(BIN)/python -m pytest

lint: $(VENV)/.tests
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

wheel: $(BIN)/python
	rm -rf build dist
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .

# The main job outside the checkout: from the wheel on tflite-runtime and numpy 1, and from a git URL. Needs Python 3.11.
test-installs: $(VENV)/.tests wheel
	$(PYTHON) -m venv --clear .venv-wheel
	.venv-wheel/bin/pip install --quiet dist/*.whl numpy==1.24.2 opencv-python-headless==4.11.0.86 \
		tflite-runtime==2.14.0 dynamixel-sdk hypothesis pylivelinkface pytest python-osc
	.venv-wheel/bin/pip uninstall --quiet --yes ai-edge-litert
	FACEWIRE_COMMAND=$(CURDIR)/.venv-wheel/bin/facewire .venv-wheel/bin/python -m pytest \
		tests/edge/test_main_job.py tests/edge/test_tracker.py tests/edge/protocols tests/edge/sources
	$(PYTHON) -m venv --clear .venv-git
	.venv-git/bin/pip install --quiet "git+file://$(CURDIR)"
	FACEWIRE_COMMAND=$(CURDIR)/.venv-git/bin/facewire $(BIN)/python -m pytest tests/edge/test_main_job.py

# A newer Python gets newer libraries.
test-newest: wheel
	$(NEWEST_PYTHON) -m venv --clear .venv-newest
	.venv-newest/bin/pip install --quiet "$$(echo dist/*.whl)[studio]" \
		dynamixel-sdk hypothesis playwright pylivelinkface pytest python-osc
	FACEWIRE_COMMAND=$(CURDIR)/.venv-newest/bin/facewire .venv-newest/bin/python -m pytest \
		tests/edge/test_main_job.py tests/converters/animation/studio/test_server.py \
		tests/converters/animation/studio/test_pictures.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: setup.cfg | $(BIN)/python
	$(BIN)/pip install --editable .
	touch $@

$(VENV)/.tests: setup.cfg | $(BIN)/python
	$(BIN)/pip install --quiet $(TORCH) --editable ".[$(TEST_EXTRAS)]"
	$(BIN)/pip install --quiet --no-deps anny==0.6.2  # for its meshes only; its own dependencies are large
	touch $@ $(VENV)/.runtime
