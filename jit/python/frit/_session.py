"""Sessions, calls and variables."""

import _signal
import difflib
import math
import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from numpy.typing import NDArray

from frit import _core
from frit._core import Cancellation, DeviceTensor, Tensor
from frit.errors import InvalidArgumentError, NotFoundError

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Names: TypeAlias = str | Iterable[str]


@dataclass(frozen=True)
class TensorInfo:
    """What a model says of an input, an output or a variable."""

    key: str
    """The name in the signature."""
    tensor: str
    """The name in the graph."""
    dtype: str
    """As NumPy spells it, or "string", "resource" or "variant"."""
    shape: tuple[int | None, ...] | None
    """None stands for an unknown size, or an unknown rank."""


@dataclass(frozen=True)
class Signature:
    """The inputs and outputs of one of a SavedModel's functions, by key."""

    inputs: dict[str, TensorInfo]
    outputs: dict[str, TensorInfo]


def _infos(rows: Iterable[tuple[str, str, str, list[int] | None]]) -> dict[str, TensorInfo]:
    return {
        key: TensorInfo(key, tensor, dtype, None if shape is None else tuple(n if n >= 0 else None for n in shape))
        for key, tensor, dtype, shape in rows
    }


def _names(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _counters(values: dict[str, float]) -> dict[str, float]:
    return {name: value if name.endswith("_ms") else int(value) for name, value in values.items()}


def _interrupt_raises() -> bool:
    """Whether Ctrl-C would raise KeyboardInterrupt here. A program's own handler may want the run to finish."""
    # signal.getsignal wraps this, and takes as long as a small model.
    handler = _signal.getsignal(_signal.SIGINT)
    return handler is _signal.default_int_handler and threading.get_ident() == threading.main_thread().ident


def _seconds(timeout: float | None) -> float:
    if timeout is None:
        return 0.0
    if not timeout >= 0:
        raise InvalidArgumentError(f"the timeout must not be {timeout} seconds")
    return max(timeout, math.ulp(0.0))  # To the library, zero means none.


def stats() -> dict[str, float]:
    """The counters of the whole process: of all sessions, and of the plugin inside TensorFlow."""
    return _counters(_core.stats())


class Call:
    """One way of running a session, with the names already looked up. `Session.prepare` makes it."""

    def __init__(self, call: _core.Call) -> None:
        self._call = call
        self.inputs: dict[str, TensorInfo] = _infos(call.inputs())
        """What each feed must be, in order."""
        self.output_names: tuple[str, ...] = tuple(call.output_names())

    def __call__(
        self, *inputs: object, timeout: float | None = None, cancellation: Cancellation | None = None
    ) -> list[NDArray[Any]]:
        """Takes a value for each feed, and gives an array for each of `output_names`."""
        return self._call.run(inputs, _seconds(timeout), cancellation, _interrupt_raises(), True)

    def run_tensors(
        self, *inputs: object, timeout: float | None = None, cancellation: Cancellation | None = None
    ) -> list[Tensor]:
        """The same, giving DLPack producers: NumPy cannot export every type, such as bfloat16."""
        return self._call.run(inputs, _seconds(timeout), cancellation, _interrupt_raises(), False)

    def run_on_device(
        self, *inputs: object, timeout: float | None = None, cancellation: Cancellation | None = None
    ) -> list[DeviceTensor | Tensor]:
        """For `--device=gpu`. Inputs may also be CUDA arrays or capsules of DLPack, and numbers stay on the GPU."""
        return self._call.run_on_device(inputs, _seconds(timeout), cancellation, _interrupt_raises())


class UnknownVariableError(NotFoundError, KeyError):
    """The session has no variable of this name."""

    def __str__(self) -> str:
        return str(self.args[0])


class Variables(Mapping[str, NDArray[Any]]):
    """A session's variables, by the names of their nodes. Reading gives a copy; assigning sets the variable."""

    def __init__(self, session: _core.Session) -> None:
        self._session = session
        self.info: dict[str, TensorInfo] = _infos(session.variables())
        """The type and shape that the graph declares for each."""
        self._indices = {name: index for index, name in enumerate(self.info)}

    def __getitem__(self, name: str) -> NDArray[Any]:
        self._find(name)
        return self._session.get_variable(name)

    def __setitem__(self, name: str, value: object) -> None:
        self._session.set_variable(self._find(name), value)

    def __contains__(self, name: object) -> bool:
        return name in self.info

    def __iter__(self) -> Iterator[str]:
        return iter(self.info)

    def __len__(self) -> int:
        return len(self.info)

    def __repr__(self) -> str:
        return f"<frit.Variables {list(self)}>"

    def _find(self, name: str) -> int:
        if name not in self._indices:
            hint = "".join(f"; did you mean '{near}'?" for near in difflib.get_close_matches(str(name), self, n=1))
            raise UnknownVariableError(f"there is no variable '{name}'{hint}")
        return self._indices[name]


class Session:
    """A model, its variables, and the code compiled for it. Any number of threads may use it at once.

    `path` is a SavedModel directory, or a GraphDef in binary or text. `flags`, such as `["--threads=4"]`, override
    FRIT_FLAGS; one string of them is split at spaces. `tags` choose a SavedModel's graph, by default "serve".
    """

    def __init__(self, path: Path, flags: Names = (), *, tags: Names = ()) -> None:
        words = flags.split() if isinstance(flags, str) else tuple(flags)
        self._session = _core.open(os.fsencode(path), words, _names(tags))
        self._calls: dict[object, Call] = {}
        self.signatures: dict[str, Signature] = {
            key: Signature(_infos(inputs), _infos(outputs))
            for key, (inputs, outputs) in self._session.signatures().items()
        }
        """A GraphDef has none."""
        self.variables = Variables(self._session)

    def prepare(
        self, feeds: Names = (), fetches: Names = (), *, signature: str | None = None, targets: Names = ()
    ) -> Call:
        """Prunes and clusters the graph for one way of running it.

        Feeds and fetches are keys of the signature, by default "serving_default", or names of any tensors. Targets
        are nodes to run for their effects. With neither fetches nor targets, the signature's outputs are fetched.
        """
        spec = (signature or "", _names(feeds), _names(fetches), _names(targets))
        call = self._calls.get(spec)
        if call is None:
            call = self._calls[spec] = Call(self._session.prepare(*spec))
        return call

    def run(
        self,
        inputs: Mapping[str, object] | None = None,
        fetches: Names = (),
        *,
        signature: str | None = None,
        targets: Names = (),
        timeout: float | None = None,
        cancellation: Cancellation | None = None,
    ) -> dict[str, NDArray[Any]]:
        """Prepares and runs, feeding `inputs`: NumPy arrays, DLPack producers, or what NumPy can make arrays of."""
        inputs = inputs or {}
        call = self.prepare(inputs, fetches, signature=signature, targets=targets)
        outputs = call(*inputs.values(), timeout=timeout, cancellation=cancellation)
        return dict(zip(call.output_names, outputs, strict=True))

    def save(self, prefix: Path) -> None:
        """Writes the variables as a checkpoint that TensorFlow reads too."""
        self._session.save(os.fsencode(prefix))

    def restore(self, prefix: Path) -> None:
        """Reads the variables from a checkpoint."""
        self._session.restore(os.fsencode(prefix))

    def stats(self) -> dict[str, float]:
        """This session's counters, such as "launches" and "compile_ms"."""
        return _counters(self._session.stats())
