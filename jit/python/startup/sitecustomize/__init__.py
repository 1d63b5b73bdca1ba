"""Stands in for frit.pth after `pip install --target`, since Python reads no .pth file from PYTHONPATH.

The wheel holds this as data, which only `--target` puts among the packages. Elsewhere it is never imported.
"""

import importlib.machinery
import importlib.util
import os
import sys


def _run_the_one_that_this_hides() -> None:
    folder = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    beside = os.path.join(folder, "sitecustomize.py")
    if os.path.exists(beside):
        spec = importlib.util.spec_from_file_location(__name__, beside)
    else:
        later = sys.path[[os.path.abspath(entry) for entry in sys.path].index(folder) + 1 :]
        spec = importlib.machinery.PathFinder.find_spec(__name__, later)
    if spec is not None and spec.loader is not None:
        sys.modules[__name__] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


importlib.import_module("_frit_autoload")
_run_the_one_that_this_hides()
