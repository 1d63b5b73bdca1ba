"""One exception type for each of TensorFlow's status codes, under TensorFlow's name for it."""


class Error(Exception):
    """Any failure inside Frit. The session stays usable."""

    code = "UNKNOWN"


class CancelledError(Error):
    """The run's `Cancellation` fired, or a queue was closed under it."""

    code = "CANCELLED"


class InvalidArgumentError(Error, ValueError):
    """An input, a flag or the graph is wrong."""

    code = "INVALID_ARGUMENT"


class DeadlineExceededError(Error, TimeoutError):
    """The run took longer than its timeout."""

    code = "DEADLINE_EXCEEDED"


class NotFoundError(Error, LookupError):
    """There is no such file, signature, tensor or variable."""

    code = "NOT_FOUND"


class AlreadyExistsError(Error):
    """Something that the run was to create exists."""

    code = "ALREADY_EXISTS"


class PermissionDeniedError(Error, PermissionError):
    """A file may not be read or written."""

    code = "PERMISSION_DENIED"


class ResourceExhaustedError(Error, MemoryError):
    """Memory or disk space ran out."""

    code = "RESOURCE_EXHAUSTED"


class FailedPreconditionError(Error):
    """The state is wrong, as when a variable has no value yet."""

    code = "FAILED_PRECONDITION"


class AbortedError(Error):
    """The work was abandoned, and may succeed if it is tried again."""

    code = "ABORTED"


class OutOfRangeError(Error, IndexError):
    """Input ran out, as from a closed queue."""

    code = "OUT_OF_RANGE"


class UnimplementedError(Error, NotImplementedError):
    """The model needs an op or a type that Frit lacks."""

    code = "UNIMPLEMENTED"


class InternalError(Error):
    """A fault in Frit."""

    code = "INTERNAL"


class UnavailableError(Error):
    """A device or a service cannot be reached."""

    code = "UNAVAILABLE"


class DataLossError(Error):
    """A file is damaged."""

    code = "DATA_LOSS"


class UnauthenticatedError(Error):
    """A service refused the credentials."""

    code = "UNAUTHENTICATED"


_BY_CODE = {kind.code: kind for kind in Error.__subclasses__()}


def for_code(code: str) -> type[Error]:
    """The type that is raised for a code such as "INVALID_ARGUMENT"."""
    return _BY_CODE.get(code, Error)
