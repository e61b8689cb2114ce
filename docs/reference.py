"""Build the API reference from the docstrings: `python docs/reference.py FOLDER`."""

import importlib
import sys
import warnings
from pathlib import Path

import pdoc

MODULES = (
    "envs",
    "envs.simulation",
    "envs.views.single",
    "envs.views.vector",
    "envs.views.parallel",
    "envs.driving.simulation",
    "envs.river.grid_task",
    "envs.river.landscape_task",
    "envs.river.decision_task",
    "trainers",
    "trainers.export",
    "hyperneat",
    "riverworld",
)

for module in map(importlib.import_module, MODULES):
    # pdoc reads a module's dictionary, which lacks the names that load on first use.
    vars(module).update({name: getattr(module, name) for name in getattr(module, "__all__", ())})

warnings.filterwarnings("error", module="pdoc")  # a name that it cannot resolve fails the build
pdoc.render.configure(docformat="google")
pdoc.pdoc(*MODULES, output_directory=Path(sys.argv[1]))
