"""Tests that run inside a process which has one of Frit's entrances switched on."""

import concurrent.futures
import ctypes
import os
import unittest
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from counters import counter
from jax import lax

X = np.linspace(-1, 1, 12, dtype=np.float32).reshape(3, 4)
WIDE = np.tile(X, (2, 2000))  # Enough for a part of a program to repay a launch.


def busy(x: Any, library: Any = jnp) -> Any:
    """Enough work for a launch of its own."""
    for _ in range(4):
        x = library.tanh(x) * x + x
    return x


class Entrance(unittest.TestCase):
    def launched(self, function: Any, *arguments: Any) -> tuple[Any, int]:
        jax.devices()
        before = counter("launches")
        result = jax.block_until_ready(jax.jit(function)(*arguments))
        return result, counter("launches") - before

    def test_a_donated_array_is_updated_in_place(self) -> None:
        x = jax.block_until_ready(jnp.zeros((100, 4096)))
        address = x.unsafe_buffer_pointer()
        y = jax.jit(lambda x: x.at[3].add(1), donate_argnums=0)(x)
        z = jax.jit(lambda x, n: lax.fori_loop(0, n, lambda i, x: x.at[i].add(2), x), donate_argnums=0)(y, 5)
        self.assertEqual((z.unsafe_buffer_pointer(), x.is_deleted(), y.is_deleted()), (address, True, True))
        self.assertEqual(np.asarray(z)[:6, 0].tolist(), [2, 2, 2, 3, 2, 0])

    def test_what_numpy_sees_is_not_copied_and_never_overwritten(self) -> None:
        x = jnp.arange(1000.0) + 1
        seen = np.asarray(x)
        self.assertEqual(seen.ctypes.data, x.unsafe_buffer_pointer())
        self.assertEqual(jax.jit(lambda x: -x, donate_argnums=0)(x)[1], -2)
        self.assertEqual(seen[1], 2)

    def test_arrays_of_any_strides_go_in(self) -> None:
        for view in X.T, X[::-1, ::2], X[:0], np.broadcast_to(X[0], (2, 4)), X[1, 2]:
            np.testing.assert_array_equal(jax.jit(jnp.negative)(view), -view)

    def test_many_threads(self) -> None:
        function = jax.jit(lambda x, n: lax.fori_loop(0, n, lambda _, x: x + 1, x))
        with concurrent.futures.ThreadPoolExecutor(6) as pool:
            results = pool.map(lambda n: function(WIDE[: 1 + n % 3], n)[0, 0].item(), range(90))
        self.assertEqual(list(results), [n - 1 for n in range(90)])

    def test_weights_that_change_are_never_stale(self) -> None:
        function = jax.jit(lambda x, w: x @ w)
        for version in range(3):
            w = jnp.full((4, 32), float(version))
            for _ in range(12):
                np.testing.assert_allclose(function(X, w), X @ np.asarray(w), atol=1e-6)


class LaunchNodes(Entrance):
    def test_lapack_and_fft_are_cut_around(self) -> None:
        def function(x: Any, library: Any = jnp) -> Any:
            y = busy(x, library)
            factor = library.linalg.cholesky(y @ y.T + library.eye(len(y)))
            return busy(abs(library.fft.rfft(factor @ y)) / 99, library), y

        results, launches = self.launched(function, WIDE / 99)
        for actual, expected in zip(results, function(WIDE / 99, np), strict=True):
            np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)
        self.assertEqual(launches, 3)

    def test_callbacks_in_a_loop_keep_their_order(self) -> None:
        seen: list[int] = []

        def turn(x: Any, i: Any) -> Any:
            jax.debug.callback(lambda i: seen.append(int(i)), i, ordered=True)
            return x, None

        def relay(x: Any, _: Any) -> Any:
            return jax.pure_callback(lambda x: np.asarray(x) / 16, x, busy(x)), x

        (_, stacked), launches = self.launched(lambda x: lax.scan(relay, x, length=3), WIDE)
        np.testing.assert_allclose(stacked[1], busy(WIDE, np) / 16, rtol=1e-5)
        self.assertEqual(launches, 3)
        result, launches = self.launched(lambda x: lax.scan(turn, busy(x), jnp.arange(4))[0], WIDE)
        jax.effects_barrier()
        np.testing.assert_allclose(result, busy(WIDE, np), rtol=1e-5)
        self.assertEqual((seen, launches), ([0, 1, 2, 3], 1))

    def test_a_type_that_frit_lacks_stays_with_xla(self) -> None:
        result, launches = self.launched(lambda x: busy(x).astype(jnp.float8_e5m2), WIDE)
        np.testing.assert_array_equal(result, busy(WIDE, np).astype(jnp.float8_e5m2))
        self.assertEqual(launches, 1)

    def test_a_loop_on_small_values_stays_with_xla(self) -> None:
        def function(x: Any) -> Any:
            return lax.fori_loop(0, 5000, lambda _, total: total + x[0, 0], busy(x)[0, 1])

        result, launches = self.launched(function, WIDE)
        self.assertAlmostEqual(result.item(), busy(WIDE, np)[0, 1] - 5000, delta=0.1)
        self.assertEqual(launches, 1)
        self.assertEqual(self.launched(lambda x: lax.fori_loop(0, 99, lambda _, x: x / 2, x), X)[1], 0)
        self.assertEqual(self.launched(lambda x: lax.fori_loop(0, 99, lambda _, x: x / 2, x), WIDE)[1], 1)

    def test_several_devices_are_left_alone(self) -> None:
        mesh = jax.sharding.Mesh(jax.devices(), "d")
        spread = jax.device_put(X, jax.NamedSharding(mesh, jax.P(None, "d")))
        result, launches = self.launched(busy, spread)
        self.assertEqual((launches, result.sharding), (0, spread.sharding))
        result, launches = self.launched(busy, jax.device_put(X, jax.devices()[1]))
        self.assertEqual((launches, result.devices()), (1, {jax.devices()[1]}))

    def test_exports_hold_no_trace(self) -> None:
        function = jax.jit(busy)
        function(X)
        self.assertNotIn(b"frit_launch", jax.export.export(function)(X).mlir_module_serialized)
        self.assertNotIn("frit_launch", function.lower(X).as_text())


class Device(Entrance):
    def test_it_is_the_only_device(self) -> None:
        self.assertEqual([(d.platform, d.device_kind) for d in jax.devices()], [("frit", "cpu")])

    def test_what_it_lacks_is_named_with_the_other_entrance(self) -> None:
        lacking = {"fft": jnp.fft.fft, "eigh": jnp.linalg.eigh, "callback": lambda x: jax.pure_callback(abs, x, x)}
        for name, function in lacking.items():
            with self.assertRaisesRegex(Exception, f"{name}.*--auto_jit=on"):
                jax.jit(function)(X[:, :3])

    def test_what_it_cannot_answer_does_not_abort(self) -> None:
        compiled = jax.jit(busy).lower(X).compile()
        x = compiled(X)
        questions = compiled.as_text, compiled.cost_analysis, compiled.memory_analysis, x.device.memory_stats
        for question in (*questions, lambda: x.format, x.__dlpack__, jax.live_arrays):
            try:
                question()
            except (RuntimeError, BufferError, ValueError, TypeError) as error:
                self.assertTrue(str(error))
        x.delete()
        self.assertRaises(RuntimeError, np.asarray, x)


class Gpu(unittest.TestCase):
    def test_tf32_follows_the_precision_that_jax_asks_for(self) -> None:
        x = np.full((8, 8), 1 + 2.0**-12, np.float32)
        ones = np.ones((8, 8), np.float32)
        np.testing.assert_array_equal(jnp.dot(x, ones), 8)
        np.testing.assert_array_equal(jnp.dot(x, ones, precision="highest"), x @ ones)
        with jax.default_matmul_precision("float32"):
            np.testing.assert_array_equal(jnp.asarray(x) @ ones, x @ ones)

    def test_a_warm_training_step_copies_nothing(self) -> None:
        def step(w: Any, x: Any) -> Any:
            return w - 0.1 * jax.grad(lambda w: (jnp.tanh(x @ w) ** 2).sum())(w)

        expected = X.T / 3
        w, x, jitted = jnp.asarray(expected), jnp.asarray(X), jax.jit(step, donate_argnums=0)
        self.assertEqual(w.device.device_kind, "gpu")
        driver = ctypes.CDLL(os.environ["FRIT_CUDA_DRIVER"])
        w = jax.block_until_ready(jitted(w, x))
        copied = driver.frit_double_uploaded_bytes(), driver.frit_double_downloaded_bytes()
        w = jax.block_until_ready(jitted(jitted(w, x), x))
        self.assertEqual((driver.frit_double_uploaded_bytes(), driver.frit_double_downloaded_bytes()), copied)
        for _ in range(3):
            y = np.tanh(X @ expected)
            expected = expected - 0.1 * X.T @ (2 * y * (1 - y * y))
        np.testing.assert_allclose(w, expected, rtol=1e-4, atol=1e-6)
        self.assertGreater(driver.frit_double_downloaded_bytes(), copied[1])
