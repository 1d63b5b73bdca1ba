"""What crosses between Python and Frit: types, layouts, DLPack and strings."""

import gc
import sys
import tracemalloc
import unittest
from typing import Any

import frit
import ml_dtypes
import numpy as np
from graphs import queue, unary

TYPES = {
    "DT_BOOL": np.bool_,
    "DT_INT8": np.int8,
    "DT_INT16": np.int16,
    "DT_INT32": np.int32,
    "DT_INT64": np.int64,
    "DT_UINT8": np.uint8,
    "DT_UINT16": np.uint16,
    "DT_UINT32": np.uint32,
    "DT_UINT64": np.uint64,
    "DT_HALF": np.float16,
    "DT_BFLOAT16": ml_dtypes.bfloat16,
    "DT_FLOAT": np.float32,
    "DT_DOUBLE": np.float64,
    "DT_COMPLEX64": np.complex64,
    "DT_COMPLEX128": np.complex128,
}


class Producer:
    """Offers nothing but DLPack."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __dlpack__(self, **options: Any) -> Any:
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self.array.__dlpack_device__()


def peak_resident_mib() -> float:
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


class ArraysTest(unittest.TestCase):
    def test_every_type_and_rank_comes_back_as_it_went(self) -> None:
        for name, dtype in TYPES.items():
            call = unary("Identity", name)
            for shape in [(), (0, 3), (5,), (2, 3, 5)]:
                with self.subTest(name, shape=shape):
                    x = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
                    np.testing.assert_array_equal(call(x)[0], x, strict=True)

    def test_any_layout_is_read(self) -> None:
        negate = unary("Neg", "DT_FLOAT")
        x = np.arange(15, dtype=np.float32).reshape(3, 5)
        unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1)
        read_only = np.frombuffer(x.tobytes(), np.float32)
        for given in [x.T, x[::-1, ::2], x.astype(">f4"), np.broadcast_to(x[0], (3, 5)), unaligned, read_only]:
            np.testing.assert_array_equal(negate(given)[0], -given)
        np.testing.assert_array_equal(negate(Producer(x.T))[0], -x.T)

    def test_numbers_are_converted_when_only_rounding_changes_them(self) -> None:
        for given in [[1, 2], np.array([1.0, 2.0]), np.array([1, 2], np.uint8), (1.0, 2)]:
            (negated,) = unary("Neg", "DT_FLOAT")(given)
            np.testing.assert_array_equal(negated, np.array([-1, -2], np.float32), strict=True)
        self.assertEqual(unary("Neg", "DT_INT32")(7)[0], -7)
        self.assertEqual(unary("Neg", "DT_INT32")([])[0].shape, (0,))
        self.assertEqual(unary("Neg", "DT_BFLOAT16")(1.5)[0], -1.5)

    def test_other_conversions_are_refused(self) -> None:
        negate = unary("Neg", "DT_INT32")
        refusals = [([1.5], "is float64"), ([2**31], "holds 2147483648"), ("1", "is str"), (None, "is NoneType")]
        for given, complaint in [*refusals, ([[1], [2, 3]], "not an array")]:
            with self.assertRaisesRegex(frit.errors.InvalidArgumentError, f"'x' .*{complaint}"):
                negate(given)

    def test_inputs_and_results_are_not_copied(self) -> None:
        x = np.ones(1 << 25, np.float32)
        size, negate = unary("Size", "DT_FLOAT"), unary("Neg", "DT_FLOAT")
        size(x[:99]), negate(x[:99])
        with open("/proc/self/clear_refs", "w") as peak:
            peak.write("5")
        before = peak_resident_mib()
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        for given in (x, Producer(x), memoryview(x.data)):
            self.assertEqual(size(given)[0], x.size)
        self.assertLess(tracemalloc.get_traced_memory()[1], 1 << 20)
        self.assertLess(peak_resident_mib() - before, 64)
        self.assertEqual(negate(x)[0][-1], -1)
        self.assertLess(peak_resident_mib() - before, 128 + 64)

    def test_results_are_writable_and_outlive_the_session_and_the_input(self) -> None:
        x = np.array([1, 2], np.float32)
        references = sys.getrefcount(x)
        (y,) = unary("Identity", "DT_FLOAT")(x)
        gc.collect()
        self.assertEqual(sys.getrefcount(x), references)
        x[0], y[1] = 5, 6
        self.assertEqual((x.tolist(), y.tolist()), ([5, 2], [1, 6]))

    def test_tensors_share_their_memory_through_dlpack(self) -> None:
        negate = unary("Neg", "DT_FLOAT")
        (tensor,) = negate.run_tensors([[1, 2, 3]])
        self.assertEqual((tensor.dtype, tensor.shape), ("float32", (1, 3)))
        for view in (np.from_dlpack(tensor), np.asarray(tensor)):
            self.assertTrue(np.shares_memory(view, tensor.numpy()))
        self.assertFalse(np.shares_memory(np.array(tensor), tensor.numpy()))
        self.assertEqual(negate(tensor)[0].tolist(), [[1, 2, 3]])
        self.assertEqual(unary("Neg", "DT_DOUBLE")(tensor)[0].tolist(), [[1, 2, 3]])

    def test_bfloat16_crosses_through_dlpack(self) -> None:
        negate = unary("Neg", "DT_BFLOAT16")
        (tensor,) = negate.run_tensors([1.5, 2])
        self.assertEqual(negate(Producer(tensor))[0].tolist(), [1.5, 2])

    def test_strings_keep_every_byte(self) -> None:
        echo = unary("Identity", "DT_STRING")
        self.assertEqual(echo([[b"a\0", "é"]])[0].tolist(), [[b"a\0", "é".encode()]])
        self.assertEqual(echo(np.array(["ab", "c"]))[0].tolist(), [b"ab", b"c"])
        self.assertEqual(echo("one")[0].item(), b"one")
        with self.assertRaisesRegex(ValueError, "must be strings, but holds int"):
            echo([1])
        with self.assertRaises(BufferError):
            echo.run_tensors("one")[0].__dlpack__()

    def test_a_resource_can_be_fetched_and_fed_back(self) -> None:
        session = queue()
        handle = session.run(fetches="queue")["queue"]
        session.run({"queue": handle, "x": 3}, targets="put")
        self.assertEqual(session.run(fetches="take")["take"], 3)
        with self.assertRaisesRegex(ValueError, "must be a resource"):
            session.run({"queue": 1, "x": 3}, targets="put")
