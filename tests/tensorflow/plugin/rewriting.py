"""A rewritten graph fails, fetches and shares memory as the original does."""

import unittest

import numpy as np
import tensorflow as tf
from behaviour import PluginCase, SessionCase, assert_close, normal, v1


def aligned(*shape: int) -> np.ndarray:
    """An array that TensorFlow adopts without a copy."""
    count = int(np.prod(shape))
    spare = np.zeros(count + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:count].reshape(shape)


class GraphTest(SessionCase):
    def test_a_reference_variable_without_a_value_fails_only_where_it_is_used(self) -> None:
        unset = v1.Variable(np.ones([1, 3], np.float32), use_resource=False)
        is_set = v1.is_variable_initialized(unset)
        otherwise, if_set = tf.raw_ops.Switch(data=self.x, pred=is_set)
        routed = tf.raw_ops.RefSwitch(data=unset._ref(), pred=is_set)[1]
        reads = [tf.raw_ops.Sub(x=unset._ref(), y=if_set), tf.raw_ops.Mul(x=routed, y=if_set)]
        fetches = [tf.raw_ops.Merge(inputs=[otherwise * 2, read])[0] + 1 for read in reads]
        feeds = {self.x: np.ones([1, 3])}
        assert_close(np.stack(self.session.run(fetches, feeds)), np.full([2, 1, 3], 3))
        self.session.run(unset.initializer)
        assert_close(np.stack(self.session.run(fetches, feeds)), np.array([[[1] * 3], [[2] * 3]]))

    def test_a_variable_without_a_value_fails_only_where_it_is_used(self) -> None:
        unset = v1.Variable(np.ones([1, 3], np.float32), use_resource=True, name="unset")
        count = v1.placeholder(tf.int32, [])
        feeds = {self.x: np.ones([1, 3])}
        for fetch in (
            tf.cond(count > 0, lambda: unset * self.x, lambda: self.x * 1),
            tf.cond(count > 0, lambda: unset.assign_add(self.x), lambda: self.x * 1),
            tf.while_loop(lambda i, _: i < count, lambda i, x: [i + 1, x * unset], [0, self.x])[1],
        ):
            assert_close(self.session.run(fetch + 1, feeds | {count: 0}), np.full([1, 3], 2))
            with self.assertRaisesRegex(tf.errors.OpError, "Could not find variable unset|localhost/unset"):
                self.session.run(fetch + 1, feeds | {count: 1})

    def test_both_outputs_of_a_merge(self) -> None:
        left, right = tf.raw_ops.Switch(data=self.x, pred=tf.reduce_sum(self.x) > 0)
        merge = tf.raw_ops.Merge(inputs=[tf.exp(right) * 2, tf.abs(left) + 1])
        assert_close(self.session.run(list(merge), {self.x: -np.ones([1, 3])}), [np.full([1, 3], 2), 1])

    def test_gradients_of_first_generation_loops(self) -> None:
        v1.disable_control_flow_v2()
        self.addCleanup(v1.enable_control_flow_v2)

        def turn(i: tf.Tensor, x: tf.Tensor) -> list[tf.Tensor]:
            return [i + 1, tf.cond(i > 0, lambda: x * x, lambda: x * 3)]

        gradient = tf.gradients(tf.while_loop(lambda i, _: i < 2, turn, [0, self.x])[1], self.x)
        with self.launching():
            assert_close(self.session.run(gradient, {self.x: np.ones([1, 3])}), [np.full([1, 3], 18)])

    def test_a_result_does_not_follow_a_first_generation_variable(self) -> None:
        variable = v1.Variable(np.ones([64], np.int32), use_resource=False)
        before = tf.maximum(tf.negative(-variable), tf.int32.min) // 1
        with tf.control_dependencies([before]):
            update = v1.assign_add(variable, np.ones([64], np.int32))
        self.session.run(variable.initializer)
        assert_close(self.session.run([before, update.op])[0], np.ones(64))

    def test_weights_in_an_array_that_its_owner_changes(self) -> None:
        weights, array = v1.Variable(np.zeros([3, 80], np.float32), use_resource=True), aligned(3, 80)
        y, x = tf.tanh(self.x @ weights) * 2, normal(40, 3)
        for reloads in (True, True, False, True):
            array[:] = normal(3, 80)
            if reloads:
                weights.load(array, self.session)
            with self.launching(1):
                assert_close(self.session.run(y, {self.x: x}), np.tanh(x @ self.session.run(weights)) * 2)

    def test_weights_change_through_the_base_of_a_view_and_just_before_it_is_dropped(self) -> None:
        weights, array = v1.Variable(np.zeros([3, 80], np.float32), use_resource=True), aligned(3, 80)
        y, x = tf.tanh(self.x @ weights) * 2, normal(40, 3)
        weights.load(array[:], self.session)
        for step in range(4):
            if step < 3:
                array[:] = normal(3, 80)
            if step == 2:
                del array
            assert_close(self.session.run(y, {self.x: x}), np.tanh(x @ self.session.run(weights)) * 2)


class OverwritingTest(PluginCase):
    def test_an_update_in_place_reaches_only_its_own_tensor(self) -> None:
        @tf.function(input_signature=[tf.TensorSpec(None)])
        def update(x: tf.Tensor) -> list[tf.Tensor]:
            filled = tf.raw_ops.InplaceAdd(x=tf.ones_like(x) * tf.cast(tf.size(x), x.dtype), i=[0], v=x[:1])
            return [filled, tf.raw_ops.InplaceSub(x=tf.raw_ops.DeepCopy(x=x), i=[1], v=tf.exp(x[:1] * 0))]

        x = tf.constant(np.ones([2, 2], np.float32))
        for _ in range(2):
            assert_close([*update(x), x], [np.array([[5, 5], [4, 4]]), np.array([[1, 1], [0, 0]]), np.ones([2, 2])])


class TaskTest(PluginCase):
    def test_no_launch_goes_to_a_task_that_may_lack_frit(self) -> None:
        server = tf.distribute.Server({"ps": ["127.0.0.1:0"]}, job_name="ps", task_index=0)
        with tf.Graph().as_default(), v1.Session(server.target) as session, tf.device("/job:ps/task:0"):
            x = v1.placeholder(tf.float32)
            with self.launching(0):
                self.assertEqual(session.run(tf.exp(x) * 2 + x, {x: 0}), 2)


if __name__ == "__main__":
    tf.get_logger().setLevel("ERROR")
    unittest.main()
