"""Sessions, variables, errors, threads and Ctrl-C."""

import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import frit
import numpy as np
from frit import errors
from graphs import MODELS, node, queue, session


def regression() -> frit.Session:
    return frit.Session(MODELS / "regression", ["--cache_dir="])


def run_script(script: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-c", f"import graphs, os, signal, threading, time\n{script}"]
    return subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True, timeout=300)


class SessionTest(unittest.TestCase):
    def test_signatures_describe_the_model(self) -> None:
        train = regression().signatures["train"]
        self.assertEqual((train.inputs["x"].dtype, train.inputs["x"].shape), ("float32", (None, 3)))
        self.assertEqual(train.outputs["loss"].shape, ())

    def test_variables_are_read_set_trained_and_saved(self) -> None:
        model = regression()
        self.assertEqual(sorted(model.variables), ["bias", "rate", "weights"])
        weights = np.array([1, 2, 3], np.float32)
        model.variables["weights"] = weights
        weights[0] = 100
        model.variables["weights"][1] = 100
        self.assertEqual(model.run({"x": [[1, 1, 1]]})["y"], 6)

        with tempfile.TemporaryDirectory() as scratch:
            model.save(Path(scratch, "prix é"))
            self.assertEqual(model.run({"x": [[1, 1, 1]], "y": [16]}, signature="train")["loss"], 100)
            self.assertEqual(model.variables["bias"], 1)
            model.restore(Path(scratch, "prix é"))
        self.assertEqual(model.variables["bias"], 0)

    def test_counters_count_for_the_session_and_the_process(self) -> None:
        model, before = regression(), frit.stats()["launches"]
        for _ in range(3):
            model.run({"x": [[1, 1, 1]]})
        self.assertEqual((model.stats()["launches"], frit.stats()["launches"] - before), (3, 3))
        self.assertIsInstance(model.stats()["launches"], int)
        self.assertGreater(model.stats()["compile_ms"], 0)

    def test_errors_have_types_and_name_the_cause(self) -> None:
        model = regression()
        with self.assertRaisesRegex(errors.NotFoundError, r"no\\xffwhere"):
            frit.Session(b"no\xffwhere")
        with self.assertRaisesRegex(ValueError, "--threads"):
            frit.Session(MODELS / "regression", "--thread=2")
        with self.assertRaisesRegex(NotImplementedError, "Mystery"):
            session(node("y", "Mystery")).run(fetches="y")
        with self.assertRaisesRegex(KeyError, "did you mean 'weights'"):
            model.variables["weight"]
        with self.assertRaisesRegex(ValueError, "'weights' must be"):
            model.variables["weights"] = [1, 2]
        with self.assertRaisesRegex(ValueError, "takes 1 inputs, but was given 0"):
            model.prepare("x")()
        with self.assertRaisesRegex(frit.Error, "'x' must be") as caught:
            model.run({"x": [1, 2]})
        self.assertEqual(pickle.loads(pickle.dumps(caught.exception)).code, "INVALID_ARGUMENT")
        self.assertEqual(model.run({"x": [[1, 2, 3]]})["y"], 0)


class ThreadsTest(unittest.TestCase):
    def test_a_waiting_run_lets_other_threads_go_on(self) -> None:
        waiting = queue()
        put = threading.Timer(0.2, lambda: waiting.run({"x": 7}, targets="put"))
        put.start()
        self.assertEqual(waiting.run(fetches="take", timeout=120)["take"], 7)
        put.join()

    def test_threads_share_a_call(self) -> None:
        model = regression()
        model.variables["weights"] = [1, 2, 3]
        predict = model.prepare("x")
        with ThreadPoolExecutor(4) as pool:
            results = pool.map(lambda n: predict(np.full((1, 3), n, np.float32))[0].item(), range(2000))
        self.assertEqual(list(results), [6 * n for n in range(2000)])

    def test_timeouts_and_cancellations_stop_a_run(self) -> None:
        take = queue().prepare(fetches="take")
        for timeout in (0, 0.02):
            with self.assertRaises(TimeoutError):
                take(timeout=timeout)
        stop = frit.Cancellation()
        threading.Timer(0.05, stop.cancel).start()
        with self.assertRaises(errors.CancelledError):
            take(cancellation=stop)

    def test_ctrl_c_interrupts_a_run_and_the_session_goes_on(self) -> None:
        done = run_script("""
signal.signal(signal.SIGINT, signal.default_int_handler)
waiting, shared = graphs.queue(), graphs.frit.Cancellation()
take = waiting.prepare(fetches="take")
try:
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    take(cancellation=shared)
except KeyboardInterrupt:
    waiting.run({"x": 7}, targets="put")
    print(take(cancellation=shared)[0], flush=True)
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(60)
""")
        self.assertEqual((done.stdout, done.returncode), ("7.0\n", -signal.SIGINT), done.stderr)

    def test_a_programs_own_handler_lets_the_run_finish(self) -> None:
        done = run_script("""
signal.signal(signal.SIGINT, lambda *_: print("handled"))
waiting = graphs.queue()
def interrupt_then_put():
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(0.1)
    waiting.run({"x": 7}, targets="put")
threading.Timer(0.2, interrupt_then_put).start()
print(waiting.run(fetches="take")["take"])
""")
        self.assertEqual(done.stdout, "handled\n7.0\n", done.stderr)

    def test_the_interpreter_exits_cleanly_under_running_daemon_threads(self) -> None:
        done = run_script("""
negate = graphs.unary("Neg", "DT_FLOAT")
negate([1.0])
def spin():
    while True:
        negate([1.0])
for _ in range(4):
    threading.Thread(target=spin, daemon=True).start()
time.sleep(0.1)
""")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
