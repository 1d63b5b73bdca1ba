"""Registers Frit as the PjRt device `frit`."""

import functools
from typing import Any, NoReturn

from jax._src import callback, xla_bridge
from jax._src.interpreters import mlir
from jax._src.lax.windowed_reductions import select_and_scatter_add_p

from . import _library


def _refuse(name: str, *_: Any, **__: Any) -> NoReturn:
    raise NotImplementedError(
        f"Frit's device lacks the op {name}. "
        "With FRIT_FLAGS=--auto_jit=on in place of JAX_PLATFORMS=frit, XLA runs what Frit cannot"
    )


def register() -> None:
    # Without these, JAX would drop donations, and warn at each start.
    mlir._platforms_with_donation.append("frit")
    xla_bridge._nonexperimental_plugins.add("frit")
    xla_bridge.register_plugin("frit", library_path=_library.PATH)

    # On a CPU, a max pool's padding takes part in its gradient, and so wins over a NaN.
    by_platform = mlir._platform_specific_lowerings
    by_platform["frit"][select_and_scatter_add_p] = by_platform["cpu"][select_and_scatter_add_p]

    # These never reach the plugin, and JAX's own error would not say what to do.
    only_elsewhere = [op for op in by_platform["cpu"] if op not in mlir._lowerings]
    for op in (*only_elsewhere, callback.pure_callback_p, callback.io_callback_p):
        mlir.register_lowering(op, functools.partial(_refuse, op.name), platform="frit")
