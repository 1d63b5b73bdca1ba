"""The part of Frit's C API that the launch nodes need."""

import contextlib
import ctypes
import dataclasses
import hashlib
import pathlib
from collections.abc import Iterator
from ctypes import byref, c_char_p, c_int32, c_int64, c_size_t, c_void_p
from typing import Any

PATH = str(pathlib.Path(__file__).with_name("libfrit_jax.so"))
library = ctypes.CDLL(PATH)
library.frit_error_message.restype = c_char_p
library.frit_module_refusal_count.restype = c_size_t


class Error(Exception):
    pass


def _call(name: str, *arguments: Any) -> None:
    function = getattr(library, name)
    function.restype = c_void_p
    if address := function(*arguments):
        message = library.frit_error_message(c_void_p(address)).decode(errors="replace")
        library.frit_error_free(c_void_p(address))
        raise Error(message)


def _sized(**fields: Any) -> Any:
    struct = type("Struct", (ctypes.Structure,), {"_fields_": [("struct_size", c_size_t), *fields.items()]})
    return lambda **values: struct(struct_size=ctypes.sizeof(struct), **values)


_module_options = _sized(is_inside_xla=c_int64, key=c_char_p, key_size=c_size_t)
_module_info = _sized(name=c_char_p, input_count=c_size_t, output_count=c_size_t, takes_long=c_int64)
_array_info = _sized(dtype=c_int32, rank=c_int32, shape=c_void_p, is_donated=c_int32, result=c_int32)
_refusal_info = _sized(node=c_char_p, op=c_char_p, reason=c_char_p)


def _engine() -> c_void_p:
    engine = c_void_p()
    _call("frit_jax_engine", byref(engine))
    return engine


def is_switched_on() -> bool:
    return bool(library.frit_engine_auto_jit(_engine()))


@contextlib.contextmanager
def _read(artifact: bytes, key: bytes = b"") -> Iterator[c_void_p]:
    module = c_void_p()
    options = _module_options(is_inside_xla=1, key=key, key_size=len(key))
    _call("frit_module_read", _engine(), artifact, c_size_t(len(artifact)), byref(options), byref(module))
    try:
        yield module
    finally:
        library.frit_module_free(module)


@dataclasses.dataclass
class Compiled:
    """A module whose code the engine keeps under `key`."""

    artifact: bytes
    key: bytes
    takes_long: bool
    donations: dict[int, int]  # For an input, the result that takes its memory.


def compile_artifact(artifact: bytes) -> Compiled:
    key = hashlib.sha256(artifact).hexdigest()[:32].encode()
    with _read(artifact, key) as module:
        info, array = _module_info(), _array_info()
        _call("frit_module_compile", module, byref(info))
        donations = {}
        for number in range(info.input_count):
            _call("frit_module_input", module, c_size_t(number), byref(array))
            if array.result >= 0:
                donations[number] = array.result
        return Compiled(artifact, key, bool(info.takes_long), donations)


def declined_locations(artifact: bytes) -> list[str]:
    """The names in the locations of the ops that Frit declines."""
    with _read(artifact) as module:
        names, info = [], _refusal_info()
        for number in range(library.frit_module_refusal_count(module)):
            _call("frit_module_refusal", module, c_size_t(number), byref(info))
            names.append(info.node.decode(errors="replace"))
        return names
