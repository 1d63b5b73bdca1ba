"""Frit's plugin for JAX, which is installed as `jax_plugins.frit`.

JAX starts every plugin that it finds, so this one loads nothing until it is asked for.
"""

import os
import sys


def initialize() -> None:
    import jax

    is_device = "frit" in (jax.config.jax_platforms or "").split(",")
    if is_device:
        from . import _device

        _device.register()
    if os.environ.get("FRIT_FLAGS"):
        try:
            from . import _hook

            _hook.install()
        except Exception as error:
            print(f"frit: error: {error}. JAX {jax.__version__} runs without Frit", file=sys.stderr)
