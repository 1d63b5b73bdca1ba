"""No launch makes a program wait for what it would not wait for without Frit. A hang ends the process."""

import faulthandler
import threading
import unittest
from typing import Any

import numpy as np
import tensorflow as tf
from behaviour import PluginCase, SessionCase, assert_close, normal, v1

BRIEFLY = v1.RunOptions(timeout_in_ms=150)


def endless(x: tf.Tensor) -> tf.Tensor:
    """Unless x is negative."""
    return tf.while_loop(lambda x: x >= 0, lambda x: [tf.abs(tf.sin(x)) + 1], [x])[0]


class WaitingOpsTest(SessionCase):
    def test_locks(self) -> None:
        section, counter = tf.CriticalSection(), v1.Variable(1.0, use_resource=True)
        steps = [section.execute(lambda: counter.assign_add(tf.abs(counter) * 2 - counter)) for _ in range(4)]
        self.session.run(counter.initializer)
        with self.launching():
            self.session.run(steps)
        self.assertEqual(self.session.run(counter), 16)

    def test_accumulators(self) -> None:
        box = v1.SparseConditionalAccumulator(tf.float32, shape=[2, 3])
        give = box.apply_grad([1], tf.exp(self.x) * 2)
        taken = tf.sqrt(box.take_grad(1)[1]) + self.x
        with self.launching(2):
            assert_close(self.session.run([give, taken], {self.x: np.zeros([1, 3])})[1], np.full([1, 3], 2**0.5))

    def test_python_functions(self) -> None:
        event = threading.Event()
        waited = v1.py_func(lambda: np.float32(event.wait()), [], tf.float32)
        told = v1.py_func(lambda _: event.set(), [tf.exp(self.x) + 1], [])
        with v1.Session(config=v1.ConfigProto(inter_op_parallelism_threads=4, use_per_session_threads=True)) as session:
            with self.launching(2):
                assert_close(session.run([told, waited * 2 - self.x], {self.x: np.ones([1, 3])})[1], np.ones([1, 3]))

    def test_a_queue_that_a_loop_empties(self) -> None:
        queue = v1.FIFOQueue(4, tf.float32, [[1, 3]])
        fill = queue.enqueue(tf.exp(self.x) * 2)
        total = tf.while_loop(lambda i, _: i < 1, lambda i, _: [i + 1, queue.dequeue()], [0, tf.zeros([1, 3])])[1]
        with self.launching():
            _, result = self.session.run([fill, total * 2 - self.x], {self.x: np.zeros([1, 3])})
            assert_close(result, np.full([1, 3], 4))

    def test_partial_runs(self) -> None:
        later = v1.placeholder(tf.float32, [])
        first, second = tf.exp(self.x) * 2, tf.reduce_sum(self.x) * later
        handle = self.session.partial_run_setup([first, second], [self.x, later])
        with self.launching(2):
            assert_close(self.session.partial_run(handle, first, {self.x: np.zeros([1, 3])}), np.full([1, 3], 2))
            self.assertEqual(self.session.partial_run(handle, second, {later: 5}), 0)
        with self.launching(1):
            self.session.run([first, second], {self.x: np.zeros([1, 3]), later: 5})


class LongLoopTest(SessionCase):
    def setUp(self) -> None:
        super().setUp()
        self.start = v1.placeholder(tf.float32, [])

    def test_timeouts(self) -> None:
        weights = tf.constant(normal(700, 700) / 30)
        _, unrolled = tf.while_loop(
            lambda i, _: i < 120, lambda i, x: [i + 1, tf.tanh(x @ weights)], [0, tf.fill([9000, 700], self.start)]
        )
        end = endless(self.start)
        for loop in (end, unrolled):
            for _ in range(2):
                with self.assertRaises(tf.errors.DeadlineExceededError):
                    self.session.run(loop, {self.start: 1}, BRIEFLY)
        with self.launching(1):
            self.assertEqual(self.session.run(end, {self.start: -1}), -1)

    def test_a_long_loop_gives_its_result(self) -> None:
        turns = v1.placeholder(tf.int32, [])
        _, total = tf.while_loop(lambda i, _: i < turns, lambda i, x: [i + 1, x * 0 + i], [0, 0])
        for count in (3, 2_000_000, 2_000_000, 3):
            with self.launching(1):
                self.assertEqual(self.session.run(total, {turns: count}), count - 1)

    def test_the_steps_failure_ends_it(self) -> None:
        def refuse(_: Any) -> None:
            raise ValueError("refused")

        for failing in (
            v1.assert_negative(self.start * 2, message="refused"),
            tf.debugging.check_numerics(tf.sqrt(-self.start), "refused"),
            v1.py_func(refuse, [tf.exp(self.start) + 1], []),
        ):
            with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "refused"):
                self.session.run([endless(self.start), failing], {self.start: 1})

    def test_closing_the_session_ends_it(self) -> None:
        end = endless(self.start)
        self.session.run(end, {self.start: -1})
        threading.Timer(0.2, self.session.close).start()
        with self.assertRaises(tf.errors.CancelledError):
            self.session.run(end, {self.start: 1})


class OtherThreadTest(PluginCase):
    def test_it_reads_and_sets_what_a_loop_writes(self) -> None:
        turns = tf.Variable(0.0)

        @tf.function
        def count() -> None:
            while turns >= 0:
                turns.assign_add(tf.sign(turns + 0.5))

        thread = threading.Thread(target=count)
        thread.start()
        while turns < 10:
            pass
        while thread.is_alive():
            turns.assign(-1e6)
        self.assertLess(turns, 0)

    def test_a_loop_sees_a_flag_through_a_reduction(self) -> None:
        flags = tf.Variable([0.0, 0.0])

        @tf.function
        def wait() -> tf.Tensor:
            seen = tf.constant(0.0)
            while seen < 1:
                seen = tf.reduce_max(flags) * 2
            return seen

        traced = wait.get_concrete_function()
        threading.Timer(0.3, flags.assign, [[0.0, 1.0]]).start()
        self.assertEqual(traced(), 2)


if __name__ == "__main__":
    faulthandler.dump_traceback_later(300, exit=True)
    tf.get_logger().setLevel("ERROR")
    unittest.main()
