PYTHON ?= python3
VENV := .venv
RUN := $(VENV)/bin/python

.PHONY: demo test reference

demo: $(VENV)/installed
	$(RUN) -m trainers.neat --env CollectiveDrive-Track1 --out runs/demo --resume
	rm -f runs/demo/champion.mp4
	$(RUN) -m trainers.watch runs/demo --video runs/demo/champion.mp4
	@echo "The video and plots are in runs/demo."

test: $(VENV)/installed-test
	$(RUN) -m pytest -q -n auto --dist worksteal

reference: $(VENV)/installed-reference
	$(RUN) docs/reference.py build/reference
	@echo "The reference starts at build/reference/index.html."

$(RUN):
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(RUN)
	$(RUN) -m pip install -q -c constraints.txt -e .
	touch $@

$(VENV)/installed-test: pyproject.toml constraints.txt | $(RUN)
	$(RUN) -m pip install -q -c constraints.txt -e ".[test]"
	touch $@

$(VENV)/installed-reference: pyproject.toml constraints.txt | $(RUN)
	$(RUN) -m pip install -q -c constraints.txt -e ".[reference]"
	touch $@
