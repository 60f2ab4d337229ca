PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
PEERS := .venv/peers-installed
DEMO := outputs/demo

.PHONY: install demo lint test bench

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	@# Otherwise a script beside a clone named omnisal would import that folder, not the package.
	echo "$$PWD/src" > "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/omnisal-src.pth"
	touch $@

# Only the command line sets IMAGE, which reaches the shell as a variable, so any file name stays text.
override IMAGE := $(if $(filter command,$(origin IMAGE)),$(value IMAGE))
export IMAGE

demo: $(INSTALLED)
ifeq ($(IMAGE),)
	@$(BIN)/omnisal data synthesize $(DEMO)/synthetic --scenes 1
	@$(BIN)/omnisal predict $(DEMO)/synthetic/Stimuli --detail 1024 --out $(DEMO)/report
else
	@$(BIN)/omnisal predict --detail 2048 --out $(DEMO)/report -- "$$IMAGE"
endif

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist loadfile

$(PEERS): $(INSTALLED)
	$(BIN)/pip install --quiet --editable ".[bench]"
	touch $@

# For example: make bench BENCH="cut merge --device cuda"
bench: $(PEERS)
	$(BIN)/python -m experiments.bench $(BENCH)
