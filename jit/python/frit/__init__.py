"""Runs TensorFlow models compiled, with or without TensorFlow.

    session = frit.Session("saved_model")
    outputs = session.run({"x": x})

Inside TensorFlow nothing needs importing: FRIT_FLAGS=--auto_jit=on is enough.
"""

import _frit_autoload  # noqa: F401

from frit import _core, errors
from frit._core import Cancellation, DeviceTensor, Tensor
from frit._session import Call, Session, Signature, TensorInfo, Variables, stats
from frit.errors import Error

__all__ = [
    "Call",
    "Cancellation",
    "DeviceTensor",
    "Error",
    "Session",
    "Signature",
    "Tensor",
    "TensorInfo",
    "Variables",
    "errors",
    "stats",
]
__version__ = _core.version()
