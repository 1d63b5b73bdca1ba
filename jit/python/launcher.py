#!python
"""Installed as the `frit` command. Starts the program inside the package, without importing the package."""

import importlib.util
import os
import signal
import sys

spec = importlib.util.find_spec("frit")
if spec is None or spec.origin is None:
    sys.exit("frit: error: the Python package frit, which holds the program, is not installed")

# Python ignores these signals, and the program would inherit that.
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
words = sys.argv[1:]
if words[:1] == ["doctor"]:
    words.insert(1, f"--python={sys.executable}")  # The PATH may lead to another environment's.
os.execv(os.path.join(os.path.dirname(spec.origin), "bin", "frit"), ["frit", *words])
