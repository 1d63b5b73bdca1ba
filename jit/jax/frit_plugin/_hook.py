"""Replaces each module that JAX compiles for one CPU device by launch nodes."""

import functools
import inspect
import pathlib
import re
import sys
from typing import Any

import jax

from . import _library


@functools.cache
def _warn_once(message: str) -> None:
    print(f"frit: warning: {message}", file=sys.stderr)


def _with_launches(module: Any) -> Any:
    from . import _cutting, _launch

    with module.context, module.operation.location:
        if not _launch.ir.SymbolTable(module.operation)["main"].type.results:
            return module
        try:
            return _launch.as_one_launch(module, _library.compile_artifact(_launch.serialize(module)))
        except _library.Error:
            return _cutting.cut(module)


def install() -> None:
    if not _library.is_switched_on():
        return
    from jax._src import compiler

    from . import _launch

    # Below this, JAX's persistent cache would keep launch nodes under the keys of stock programs.
    compile_module = compiler.compile_or_get_cached
    signature = inspect.signature(compile_module)
    if not {"backend", "computation", "executable_devices"} <= signature.parameters.keys():
        raise _library.Error(f"this release compiles through compile_or_get_cached{signature}")

    @functools.wraps(compile_module)
    def compile_with_frit(*args: Any, **kwargs: Any) -> Any:
        call = signature.bind(*args, **kwargs)
        if call.arguments["backend"].platform != "cpu" or len(call.arguments["executable_devices"]) != 1:
            return compile_module(*args, **kwargs)
        try:
            call.arguments["computation"] = _with_launches(call.arguments["computation"])
        except _library.Error:
            pass  # It is past a limit, say. XLA has its own.
        except Exception as error:
            _warn_once(f"some programs stay with XLA: {type(error).__name__}: {str(error).splitlines()[0]}")
        return compile_module(*call.args, **call.kwargs)

    if jax.__version_info__ < (0, 10):
        # These refuse to start with a handler of another version than their own. The structs are the same.
        header = pathlib.Path(jax.ffi.include_dir(), "xla/ffi/api/c_api.h").read_text()
        _library.library.frit_jax_set_ffi_minor(int(re.findall(r"#define XLA_FFI_API_MINOR (\d+)", header)[0]))
    jax.ffi.register_ffi_target(_launch.TARGET, jax.ffi.pycapsule(_library.library.frit_jax_launch), platform="cpu")
    compiler.compile_or_get_cached = compile_with_frit
