"""CUDA arrays by DLPack. The other library is played by ctypes, on the driver that FRIT_CUDA_DRIVER names."""

import ctypes
import os
import unittest
from pathlib import Path
from typing import Any

import frit
import numpy as np
from graphs import node, session
from numpy.typing import NDArray

FLOAT = "type: DT_FLOAT"
LEGACY_STREAM = 1


def address_in(capsule: Any) -> ctypes.c_void_p:
    """A DLTensor's first field."""
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return ctypes.c_void_p.from_address(get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor"))


class Driver:
    def __init__(self) -> None:
        self.library = ctypes.CDLL(os.environ["FRIT_CUDA_DRIVER"])
        self.call("cuInit", 0)
        self.call("cuCtxPushCurrent_v2", self.make("cuDevicePrimaryCtxRetain", 0))

    def call(self, name: str, *arguments: object) -> None:
        if (result := getattr(self.library, name)(*arguments)) != 0:
            raise RuntimeError(f"{name} gave {result}")

    def make(self, name: str, *arguments: object) -> ctypes.c_void_p:
        handle = ctypes.c_void_p()
        self.call(name, ctypes.byref(handle), *arguments)
        return handle

    def start_reading(self, address: ctypes.c_void_p, count: int, stream: ctypes.c_void_p) -> NDArray[np.float32]:
        size = ctypes.c_size_t(4 * count)
        pinned = self.make("cuMemHostAlloc", size, 0)
        self.call("cuMemcpyDtoHAsync_v2", pinned, address, size, stream)
        return np.ctypeslib.as_array(ctypes.cast(pinned, ctypes.POINTER(ctypes.c_float)), [count])


class ForeignArray:
    """Its memory is filled with zeros on a stream of its own, which only the protocol makes anyone wait for."""

    def __init__(self, driver: Driver, memory: frit.DeviceTensor, ordinal: int = 0) -> None:
        self.driver, self.memory, self.ordinal = driver, memory, ordinal
        self.stream = driver.make("cuStreamCreate", 1)
        capsule = memory.__dlpack__(stream=self.stream.value)
        driver.call("cuMemsetD8Async", address_in(capsule), 0, ctypes.c_size_t(4 * memory.shape[0]), self.stream)

    def __dlpack_device__(self) -> tuple[int, int]:
        return 2, self.ordinal

    def __dlpack__(self, stream: int) -> Any:
        event = self.driver.make("cuEventCreate", 0)
        self.driver.call("cuEventRecord", event, self.stream)
        self.driver.call("cuStreamWaitEvent", ctypes.c_void_p(stream), event, 0)
        return self.memory.__dlpack__(stream=-1)


class ArrayWithoutStreams:
    """As TensorFlow's tensors are. Its memory is filled with zeros on the legacy default stream."""

    def __init__(self, driver: Driver, memory: frit.DeviceTensor) -> None:
        self.memory = memory
        size, legacy = ctypes.c_size_t(4 * memory.shape[0]), ctypes.c_void_p(LEGACY_STREAM)
        capsule = memory.__dlpack__()
        driver.call("cuMemsetD8Async", address_in(capsule), 0, size, legacy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return 2, 0

    def __dlpack__(self, *, stream: int | None = None, max_version: tuple[int, int] | None = None) -> Any:
        if stream is not None:
            raise RuntimeError("there is no DLPack export with a stream")
        return self.memory.__dlpack__(stream=-1, max_version=max_version)


@unittest.skipUnless(
    Path(os.environ.get("FRIT_CUDA_DRIVER", "/absent")).exists(), "`make test` builds the driver double"
)
class DeviceArraysTest(unittest.TestCase):
    def setUp(self) -> None:
        self.driver = Driver()
        self.session = session(
            node("x", "Placeholder", dtype=FLOAT),
            node("y", "Exp", "x", T=FLOAT),
            node("text", "AsString", "x", T=FLOAT),
            node("v", "VarHandleOp", dtype=FLOAT, shared_name='s: "v"'),
            node("keep", "AssignVariableOp", "v", "x", dtype=FLOAT),
            node("kept", "ReadVariableOp", "v", dtype=FLOAT),
            flags="--device=gpu",
        )
        self.call = self.session.prepare("x", "y")

    def ones(self) -> frit.DeviceTensor:
        (result,) = self.call.run_on_device(np.zeros(5, np.float32))
        assert isinstance(result, frit.DeviceTensor)
        return result

    def test_results_stay_on_the_gpu_and_can_be_fed_again(self) -> None:
        ones = self.ones()
        self.assertEqual((ones.dtype, ones.shape, ones.__dlpack_device__()), ("float32", (5,), (2, 0)))
        y, text = self.session.prepare("x", ["y", "text"]).run_on_device(ones)
        np.testing.assert_allclose(y.numpy(), np.e, rtol=1e-6)
        self.assertEqual(list(text.numpy()), 5 * [b"1.000000"])
        np.testing.assert_array_equal(np.from_dlpack(ones, device="cpu"), 1)

    def test_a_consumer_waits_for_the_value(self) -> None:
        stream = self.driver.make("cuStreamCreate", 1)
        capsule = self.ones().__dlpack__(stream=stream.value)
        values = self.driver.start_reading(address_in(capsule), 5, stream)
        self.driver.call("cuStreamSynchronize", stream)
        np.testing.assert_array_equal(values, 1)

    def test_memory_outlasts_the_work_of_the_default_stream(self) -> None:
        legacy = ctypes.c_void_p(LEGACY_STREAM)
        capsule = self.ones().__dlpack__()
        values = self.driver.start_reading(address_in(capsule), 5, legacy)
        del capsule
        self.call(np.ones(5, np.float32))
        self.driver.call("cuStreamSynchronize", legacy)
        np.testing.assert_array_equal(values, 1)

    def test_frit_waits_for_a_producer(self) -> None:
        (y,) = self.call.run_on_device(ForeignArray(self.driver, self.ones()))
        np.testing.assert_array_equal(y.numpy(), 1)

    def test_a_producer_may_refuse_streams_or_give_a_bare_capsule(self) -> None:
        def foreign() -> ArrayWithoutStreams:
            return ArrayWithoutStreams(self.driver, self.ones())

        for make in (foreign, lambda: foreign().__dlpack__(), lambda: foreign().__dlpack__(max_version=(1, 0))):
            (y,) = self.call.run_on_device(make())
            np.testing.assert_array_equal(y.numpy(), 1)

    def test_sessions_have_their_own_streams_and_take_each_others_results(self) -> None:
        other = session(node("x", "Placeholder", dtype=FLOAT), node("y", "Neg", "x", T=FLOAT), flags="--device=gpu")
        negate = other.prepare("x", "y")
        negate(np.ones(5, np.float32))
        queued = self.ones()
        # The double runs only what is waited for, so the work of `queued` is not among these.
        if not hasattr(self.driver.library, "frit_double_instructions"):
            self.skipTest("only the double counts instructions")
        instructions = self.driver.library.frit_double_instructions
        counts = [instructions()]
        for value in (np.ones(5, np.float32), queued):
            np.testing.assert_array_equal(negate.run_on_device(value)[0].numpy(), -1)
            counts.append(instructions())
        self.assertGreater(counts[2] - counts[1], counts[1] - counts[0])

    def test_a_variable_shares_memory_with_no_other_library(self) -> None:
        ones = self.ones()
        ones.__dlpack__(stream=-1)
        self.session.prepare("x", targets="keep").run_on_device(ones)
        read = self.session.prepare(fetches="kept")
        for tensor in (ones, *read.run_on_device()):
            assert isinstance(tensor, frit.DeviceTensor)
            self.driver.call("cuStreamSynchronize", ForeignArray(self.driver, tensor).stream)
        np.testing.assert_array_equal(read()[0], 1)

    def test_mistakes_are_explained(self) -> None:
        on_cpu = session(node("x", "Placeholder", dtype=FLOAT)).prepare("x", "x")
        integers = session(node("x", "Placeholder", dtype="type: DT_INT32"), flags="--device=gpu").prepare("x", "x")
        with self.assertRaisesRegex(frit.errors.FailedPreconditionError, "--device=gpu"):
            on_cpu.run_on_device(self.ones())
        with self.assertRaisesRegex(frit.errors.InvalidArgumentError, "use Call.run_on_device"):
            self.call(self.ones())
        with self.assertRaisesRegex(frit.errors.InvalidArgumentError, "must be on GPU:0, but is on GPU:3"):
            self.call.run_on_device(ForeignArray(self.driver, self.ones(), ordinal=3))
        with self.assertRaisesRegex(frit.errors.InvalidArgumentError, "row-major and int32"):
            integers.run_on_device(ForeignArray(self.driver, self.ones()))
        with self.assertRaises(ValueError):
            self.ones().__dlpack__(stream=0)
