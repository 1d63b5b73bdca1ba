"""What must hold inside TensorFlow with Frit on. Eager ops, which Frit never sees, are the oracle.

plugin_test.py runs this with every cluster compiled, and again with every launch declining.
"""

import contextlib
import os
import tempfile
import threading
import unittest
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import frit
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow.python.grappler import tf_optimizer

DECLINES = "--arch" in os.environ["FRIT_FLAGS"]
LOCKS_VARIABLES = tuple(map(int, tf.__version__.split(".")[:2])) >= (2, 22)
RANDOM = np.random.default_rng(0)
v1 = tf.compat.v1


def normal(*shape: int) -> np.ndarray:
    return RANDOM.normal(size=shape).astype(np.float32)


def assert_close(actual: Any, expected: Any) -> None:
    for got, want in zip(tf.nest.flatten(actual), tf.nest.flatten(expected), strict=True):
        np.testing.assert_allclose(np.asarray(got), np.asarray(want), rtol=2e-5, atol=2e-5)


@contextlib.contextmanager
def without_frit() -> Iterator[None]:
    """For functions that are first called inside it."""
    tf.config.optimizer.set_experimental_options({"use_plugin_optimizers": False})
    try:
        yield
    finally:
        tf.config.optimizer.set_experimental_options({"use_plugin_optimizers": True})


class PluginCase(unittest.TestCase):
    @contextlib.contextmanager
    def launching(self, count: int | None = None) -> Iterator[None]:
        """The block runs so many clusters, or at least one, and all in the way that the flags ask for."""
        before = frit.stats()
        yield
        ran, other = (frit.stats()[name] - before[name] for name in ["launches", "fallback_runs"])
        if DECLINES:
            ran, other = other, ran
        self.assertEqual(other, 0)
        if count is None:
            self.assertGreater(ran, 0)
        else:
            self.assertEqual(ran, count)

    def check_step(self, step: Callable[..., Any], *values: np.ndarray, launches: int | None = None) -> None:
        """`step` takes variables with these values. Three calls must do what three eager ones do."""
        ours, eager = ([tf.Variable(value) for value in values] for _ in range(2))
        function = tf.function(lambda: step(*ours))
        with self.launching(3 * launches if launches and LOCKS_VARIABLES else None):
            results = [function() for _ in range(3)]
        assert_close(results, [step(*eager) for _ in range(3)])
        assert_close(ours, eager)


class FunctionTest(PluginCase):
    def test_a_function_is_one_launch_for_any_shape(self) -> None:
        def layer(x: tf.Tensor) -> tf.Tensor:
            return tf.nn.softmax(tf.nn.relu(tf.nn.bias_add(x @ weights, bias)))

        weights, bias = tf.constant(normal(7, 300)), tf.Variable(normal(300))
        function = tf.function(layer, input_signature=[tf.TensorSpec([None, 7])])
        for rows in (3, 0, 41):
            x = normal(rows, 7)
            with self.launching(1):
                assert_close(function(x), layer(x))

    def test_unknown_ops_stay_with_tensorflow(self) -> None:
        def solve(x: tf.Tensor) -> tf.Tensor:
            gram = tf.matmul(x, x, transpose_b=True) + tf.eye(5)
            return tf.tanh(tf.py_function(tf.linalg.inv, [gram], tf.float32)) * 2

        x = normal(5, 3)
        with self.launching(2):
            assert_close(tf.function(solve)(x), solve(x))

    def test_every_kind_of_type_crosses_the_boundary(self) -> None:
        def mix(x: tf.Tensor) -> list[tf.Tensor]:
            types = [tf.float64, tf.float16, tf.int8, tf.uint16, tf.int64, tf.complex64]
            return [x > 2, *(tf.cast(x, dtype) * tf.cast(x, dtype) for dtype in types)]

        x = tf.constant([1.0, 2.0, 3.0])
        with self.launching(1):
            assert_close(tf.function(mix)(x), mix(x))

    def test_a_result_that_is_a_reshaped_input_outlives_it(self) -> None:
        function = tf.function(lambda x: (tf.reshape(x, [-1]), tf.exp(x) + 1))
        values = [normal(300, 100) for _ in range(4)]
        with self.launching(4):
            results = [function(tf.constant(value))[0] for value in values]
        assert_close(results, [value.ravel() for value in values])

    def test_loops_and_branches(self) -> None:
        def iterate(x: tf.Tensor, turns: tf.Tensor) -> tf.Tensor:
            rows = tf.TensorArray(tf.float32, turns)
            state = x[0]
            for i in tf.range(turns):
                state = tf.tanh(tf.linalg.matvec(weights, state) + x[i])
                if i % 2 == 1:
                    state = tf.sin(state) * scale
                rows = rows.write(i, state)
            return rows.stack()

        weights, scale, x = tf.Variable(normal(5, 5)), tf.Variable(0.5), tf.constant(normal(6, 5))
        function = tf.function(iterate)
        for turns in map(tf.constant, (6, 1)):
            with self.launching():
                assert_close(function(x, turns), iterate(x, turns))

    def test_seeded_random_ops_give_tensorflows_numbers(self) -> None:
        def draw() -> list[tf.Tensor]:
            tf.random.set_seed(3)
            function = tf.function(lambda: tf.exp(tf.random.normal([5], seed=1)) * 2)
            return [function() for _ in range(3)]

        with self.launching(3):
            drawn = draw()
        with without_frit(), self.launching(0):
            assert_close(drawn, draw())

    def test_dataset_maps(self) -> None:
        def scale(x: tf.Tensor) -> tf.Tensor:
            return tf.tanh(x * 2 + 1) - tf.reduce_mean(x)

        rows = normal(6, 9)
        for parallel in (None, 3):
            dataset = tf.data.Dataset.from_tensor_slices(rows).map(scale, num_parallel_calls=parallel)
            with self.launching(6):
                assert_close(list(dataset), [scale(row) for row in rows])

    def test_the_single_threaded_executor(self) -> None:
        function = tf.function(lambda x: tf.tanh(x * 2) + tf.exp(x))
        x = normal(4)
        with self.launching(1), tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
            assert_close(function(x), np.tanh(x * 2) + np.exp(x))


class VariableTest(PluginCase):
    def test_reads_and_writes_keep_their_order(self) -> None:
        def step(a: tf.Variable, b: tf.Variable) -> list[tf.Tensor]:
            before = a.read_value()
            a.assign_add(tf.sin(b) * 2)
            b.assign(a * b - before)
            return [before, a.read_value(), b + 1]

        self.check_step(step, normal(33), normal(33), launches=1)

    def test_a_swap(self) -> None:
        def step(a: tf.Variable, b: tf.Variable) -> tf.Tensor:
            x, y = a.read_value(), b.read_value()
            a.assign(y)
            b.assign(x)
            return tf.exp(x) - y

        self.check_step(step, normal(3, 5), normal(3, 5), launches=1)

    def test_sparse_and_dense_updates_of_one_variable(self) -> None:
        def step(table: tf.Variable) -> tf.Tensor:
            rows = tf.gather(table, [4, 1, 4])
            table.scatter_sub(tf.IndexedSlices(tf.tanh(rows) / 3, tf.constant([4, 1, 4])))
            table.assign_sub(tf.sin(table) * 0.1)
            return rows * 2

        self.check_step(step, normal(6, 3))

    def test_an_earlier_read_keeps_its_value(self) -> None:
        variable = tf.Variable(np.ones(100, np.float32))
        twin = tf.Variable(np.zeros(100, np.float32))
        twin.assign(variable.read_value())
        snapshot = variable.read_value()
        with self.launching(1):
            tf.function(lambda x: variable.assign_add(tf.exp(x) * 2))(tf.zeros(100))
        assert_close([snapshot, twin, variable], [np.ones(100), np.ones(100), np.full(100, 3)])

    def test_an_assignment_to_prepared_weights_is_seen(self) -> None:
        weights, x = tf.Variable(normal(40, 50)), tf.constant(normal(30, 40))
        function = tf.function(lambda: tf.tanh(x @ weights))
        changes: list[Callable[[], Any]] = [
            lambda: weights.assign(normal(40, 50)),
            lambda: weights.assign_sub(normal(40, 50)),
            lambda: None,
            *[lambda: weights.assign_add(normal(40, 50) / 9)] * 8,
            lambda: weights.scatter_update(tf.IndexedSlices(normal(1, 50), [3])),
        ]
        for change in changes * 2:
            with self.launching(1):
                assert_close(function(), tf.tanh(x @ weights))
            change()

    def test_gathers_see_updates(self) -> None:
        table = tf.Variable(normal(1000, 4))
        function = tf.function(lambda ids: tf.tanh(tf.gather(table, ids * 2)) + 1)
        for _ in range(2):
            with self.launching(1 if LOCKS_VARIABLES else None):
                result = function(tf.constant([1, 4]))
            assert_close(result, np.tanh(table.numpy()[[2, 8]]) + 1)
            table.scatter_add(tf.IndexedSlices(normal(1, 4), [8]))

    def test_one_variable_through_two_handles(self) -> None:
        @tf.function
        def step(a: tf.Tensor, b: tf.Tensor, c: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
            first = tf.raw_ops.AssignAddVariableOp(resource=a, value=x * 2)
            with tf.control_dependencies([first]):
                second = tf.raw_ops.AssignAddVariableOp(resource=b, value=x * 3)
            with tf.control_dependencies([second]):
                return tf.raw_ops.ReadVariableOp(resource=c, dtype=tf.float32) + x

        spec = tf.TensorSpec([], tf.resource)
        function = step.get_concrete_function(spec, spec, spec, tf.TensorSpec([2]))
        v, w = tf.Variable([0.0, 0.0]), tf.Variable([0.0, 0.0])
        with self.launching():
            assert_close(function(v.handle, w.handle, w.handle, tf.ones(2)), np.full(2, 4))
            assert_close(function(v.handle, v.handle, v.handle, tf.ones(2)), np.full(2, 8))
            v.sparse_read([0])  # From now on TensorFlow copies it for each dense use.
            assert_close(function(v.handle, v.handle, v.handle, tf.ones(2)), np.full(2, 13))
        assert_close([v, w], [np.full(2, 12), np.full(2, 3)])

    def test_an_assignment_of_another_shape(self) -> None:
        variable = tf.Variable([1.0], shape=[None])
        grow = tf.function(lambda: variable.assign(tf.concat([variable, variable * 2], 0)) + 1)
        with self.launching():
            grow()
            assert_close(grow(), np.array([2, 3, 3, 5]))

    def test_no_concurrent_increment_is_lost(self) -> None:
        counter = tf.Variable(0.0)

        @tf.function
        def function(x: tf.Tensor) -> None:
            counter.assign_add(tf.abs(x) * 0.5)

        increment, two = function.get_concrete_function(tf.TensorSpec([])), tf.constant(-2.0)
        threads = [threading.Thread(target=lambda: [increment(two) for _ in range(1500)]) for _ in range(3)]
        with self.launching(4500):
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        self.assertEqual(counter.numpy(), 4500)


class ErrorTest(PluginCase):
    def test_errors_keep_their_code_and_name_the_users_node(self) -> None:
        @tf.function(input_signature=[tf.TensorSpec([None]), tf.TensorSpec([None]), tf.TensorSpec([], tf.int32)])
        def function(x: tf.Tensor, y: tf.Tensor, i: tf.Tensor) -> tf.Tensor:
            return tf.gather(tf.add(tf.exp(x), y, name="my_sum"), i, name="my_lookup")

        with self.launching(1):
            function([1.0, 2.0], [1.0, 2.0], 1)
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, r"(?s)node my_sum.*Incompatible shapes"):
            function([1.0, 2.0], [1.0, 2.0, 3.0], 1)
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, r"(?s)node my_lookup.*7 is not in \[0, 2\)"):
            function([1.0, 2.0], [1.0, 2.0], 7)

    def test_a_missing_variable_fails_at_its_first_use(self) -> None:
        attempts = tf.Variable(0.0)
        handle = tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[2], shared_name="late")

        @tf.function
        def step(x: tf.Tensor, counts: bool) -> None:
            with tf.control_dependencies([attempts.assign_add(1.0, read_value=False)] if counts else []):
                old = tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32, name="my_read")
            tf.raw_ops.AssignSubVariableOp(resource=handle, value=tf.sin(old) * tf.exp(x))

        # After a write, the launch raises the error, and knows the variable only as the function's argument.
        for counts, name in [(False, "late"), (True, "my_read_resource")]:
            with self.assertRaisesRegex(tf.errors.FailedPreconditionError, rf"(?s)my_read.*find variable {name}\."):
                step(tf.zeros(2), counts)
        self.assertEqual(attempts.numpy(), 1)
        tf.raw_ops.AssignVariableOp(resource=handle, value=tf.ones(2))
        with self.launching(1):
            step(tf.zeros(2), False)
        assert_close(tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32), np.full(2, 1 - np.sin(1)))

    def test_a_failed_check_keeps_earlier_updates_and_stops_later_ones(self) -> None:
        attempts, weights = tf.Variable(0.0), tf.Variable([1.0, 2.0])

        @tf.function
        def step(x: tf.Tensor) -> None:
            with tf.control_dependencies([attempts.assign_add(1.0, read_value=False)]):
                weights.assign_sub(tf.debugging.check_numerics(tf.sqrt(x), "bad gradient"))

        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "bad gradient"):
            step(tf.constant([4.0, -1.0]))
        assert_close([attempts, weights], [1, np.array([1, 2])])
        with self.launching():
            step(tf.constant([4.0, 1.0]))
        assert_close([attempts, weights], [2, np.array([-1, 1])])


class SessionCase(PluginCase):
    def setUp(self) -> None:
        scopes = contextlib.ExitStack()
        self.addCleanup(scopes.close)
        scopes.enter_context(tf.Graph().as_default())
        self.session = scopes.enter_context(v1.Session())
        self.x = v1.placeholder(tf.float32, [None, 3])


class SessionTest(SessionCase):
    def test_any_tensor_can_be_fed_or_fetched(self) -> None:
        scale, other = tf.constant(2.0), v1.placeholder(tf.float32)
        middle = tf.tanh(self.x * scale) + 1
        y, z = tf.exp(middle) * middle, tf.sin(other) * 3
        x = normal(2, 3)
        first, second = np.tanh(x * 2) + 1, np.tanh(x * 5) + 1
        with self.launching():
            assert_close(self.session.run(y, {self.x: x}), np.exp(first) * first)
            assert_close(self.session.run([y, middle], {self.x: x, scale: 5}), [np.exp(second) * second, second])
            assert_close(self.session.run([y, z], {middle: x, other: 1}), [np.exp(x) * x, np.sin(1) * 3])
            assert_close(self.session.run([middle, y, z], {middle: x, other: 0}), [x, np.exp(x) * x, 0])

    def test_a_loop_whose_other_variables_are_not_fetched_is_one_launch(self) -> None:
        def turn(count: tf.Tensor, x: tf.Tensor, unused: tf.Tensor) -> list[tf.Tensor]:
            return [count + 1, tf.tanh(x) + 1, unused * x]

        loop = tf.function(lambda x: tf.while_loop(lambda count, *_: count < 3, turn, [0, x, x])[1])
        y, x = loop(self.x), normal(2, 3)
        with self.launching(1):
            assert_close(self.session.run(y, {self.x: x}), np.tanh(np.tanh(np.tanh(x) + 1) + 1) + 1)

    def test_both_kinds_of_variables_train(self) -> None:
        x = normal(20, 3)
        for use_resource in (False, True):
            weights = v1.Variable(tf.exp(tf.zeros([3, 8])) - 1, use_resource=use_resource)
            loss = tf.reduce_mean(tf.square(self.x @ weights - self.x[:, :1]))
            train = v1.train.MomentumOptimizer(0.8, 0.5).minimize(loss, var_list=[weights])
            self.session.run(v1.global_variables_initializer())
            with self.launching():
                for _ in range(80):
                    self.session.run(train, {self.x: x})
                    last = self.session.run(loss, {self.x: x})
            self.assertLess(last, 1e-8)

    def test_uninitialised_variables_fail_as_without_frit(self) -> None:
        variable = v1.Variable(np.ones([1, 3], np.float32), use_resource=True)
        update = tf.exp(self.x) * 2
        cases = [
            (variable * update, tf.errors.FailedPreconditionError),
            (variable.assign(variable * update, read_value=False), tf.errors.FailedPreconditionError),
            (variable.assign_add(update, read_value=False), tf.errors.NotFoundError),
            (tf.gather(variable, 0) * update, tf.errors.NotFoundError),
        ]
        for fetch, error in cases:
            with self.assertRaises(error):
                self.session.run(fetch, {self.x: np.zeros([1, 3])})
        with self.launching():
            assert_close(self.session.run(variable.assign(update), {self.x: np.zeros([1, 3])}), np.full([1, 3], 2))


class ExportTest(PluginCase):
    def test_exports_hold_no_launch(self) -> None:
        module = tf.Module()
        module.weights = tf.Variable(normal(3, 4))

        @tf.function(input_signature=[tf.TensorSpec([2, 3])])
        def predict(x: tf.Tensor) -> tf.Tensor:
            with tf.device("/job:localhost/replica:0/task:0/device:CPU:0"):
                return tf.tanh(x @ module.weights) * 2 + 1

        module.predict, x = predict, normal(2, 3)
        with self.launching(1):
            expected = predict(x)
        frozen = convert_variables_to_constants_v2(predict.get_concrete_function())
        self.assertNotIn(b"_Frit", frozen.graph.as_graph_def().SerializeToString())
        with tempfile.TemporaryDirectory() as directory:
            tf.saved_model.save(module, directory)
            for file in filter(Path.is_file, Path(directory).rglob("*")):
                self.assertNotIn(b"_Frit", file.read_bytes())
            self.assertNotIn(b"_Frit", tf.lite.TFLiteConverter.from_saved_model(directory).convert())
            loaded = tf.saved_model.load(directory)
        converter = tf.lite.TFLiteConverter.from_concrete_functions([predict.get_concrete_function()], module)
        self.assertNotIn(b"_Frit", converter.convert())
        with self.launching(2):
            assert_close([loaded.predict(x), frozen(tf.constant(x))], [expected, expected])

    def test_a_graph_that_names_every_device_is_exported_without_a_launch(self) -> None:
        with tf.Graph().as_default() as graph, tf.device("/job:localhost/replica:0/task:0/device:CPU:0"):
            v1.add_to_collection("train_op", tf.tanh(v1.placeholder(tf.float32, [3])) * 2 + 1)
            exported = tf_optimizer.OptimizeGraph(v1.ConfigProto(), v1.train.export_meta_graph(graph=graph))
        self.assertNotIn(b"_Frit", exported.SerializeToString())


if __name__ == "__main__":
    tf.get_logger().setLevel("ERROR")
    unittest.main()
