PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
# These may share the machine. The others measure real programs, so they run one at a time.
UNTIMED := tests/sharing $(patsubst %,tests/runs/test_%.py,slurm templates selection own_code demo) \
	tests/postprocess tests/harness tests/test_package.py

.PHONY: demo test lint typecheck lock

demo: $(READY)
	$(BIN)/shakedown demo --install

test: lint typecheck
	$(BIN)/python tests/provide.py
	$(BIN)/pytest $(UNTIMED) --numprocesses 2 --dist loadfile --junitxml build/junit-untimed.xml
	$(BIN)/pytest $(UNTIMED:%=--ignore %) --junitxml build/junit-timed.xml

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy does not follow the mapping of folders to packages, so it checks an installed copy.
# `build` makes the wheel from the sdist, where no deleted file can linger.
typecheck: $(READY)
	rm -rf build/typecheck
	$(BIN)/python -m build -qq --no-isolation --outdir build/typecheck/dist
	$(BIN)/pip install --quiet --no-deps --target build/typecheck/site build/typecheck/dist/*.whl
	$(BIN)/mypy $$(find build/typecheck/site/shakedown -name '*.py')

lock: $(READY)
	$(BIN)/uv pip compile --quiet --universal --python-version 3.10 --no-header --no-annotate \
		--group dev pyproject.toml --output-file requirements-dev.txt

$(READY): pyproject.toml requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10))' || \
		{ echo "Shakedown needs Python 3.10 or later; try: make PYTHON=python3.12 ..."; exit 2; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@
