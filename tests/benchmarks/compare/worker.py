"""One engine's process, and the handle by which compare.py drives it.

Importing TensorFlow takes seconds, so the process imports its engine once and then forks for each
model. No model finds the compiled code, the threads or the heap of an earlier one.

A request is a line of JSON, [method, arguments, seconds allowed], and gets one line in reply. "open"
forks, "close" ends the fork, and the other methods are those of engines.Runner.
"""

import contextlib
import importlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import IO, Any

from engines import ENGINES, Engine, Job


class EngineError(Exception):
    """The engine could not run the model, and its fork has ended."""


class Worker:
    def __init__(self, name: str) -> None:
        switches = {key for engine in ENGINES.values() for key in engine.environment}
        inherited = {key: value for key, value in os.environ.items() if key not in switches}
        # Left alone, TensorFlow turns oneDNN on for some CPUs.
        common = {"TF_ENABLE_ONEDNN_OPTS": "0", "ORT_DISABLE_TELEMETRY": "1"}
        self.name, self.log = name, tempfile.TemporaryFile("w+", errors="replace")
        self.forked = False
        self.process = subprocess.Popen(
            [sys.executable, __file__, name],
            env=inherited | common | ENGINES[name].environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            text=True,
        )

    def send(self, method: str, *arguments: object, limit: float = 0) -> None:
        assert self.process.stdin
        try:
            os.write(self.process.stdin.fileno(), f"{json.dumps([method, arguments, limit])}\n".encode())
        except BrokenPipeError:
            pass  # receive() says why.

    def receive(self) -> Any:
        assert self.process.stdout
        self.forked = False
        if not (line := self.process.stdout.readline()):
            self.log.seek(0)
            raise EngineError(self.log.read().strip().rpartition("\n")[2] or "its process ended")
        reply = json.loads(line)
        if "error" in reply:
            raise EngineError(reply["error"])
        self.forked = True
        return reply["value"]

    def call(self, method: str, *arguments: object, limit: float = 0) -> Any:
        self.send(method, *arguments, limit=limit)
        return self.receive()

    def close_model(self) -> None:
        """Waits for the answer, since a fork that is still reading could swallow the next request."""
        if self.forked:
            with contextlib.suppress(EngineError):
                self.call("close")
        self.forked = False

    def end(self) -> None:
        self.process.communicate()
        self.log.close()


def summary(error: Exception) -> str:
    """The first line that is not part of a stack, such as TensorFlow and OpenVINO put in their messages."""
    skipped = (" ", "Graph execution error", "Detected at node", "Exception from ", "Check '")
    lines = (line for line in str(error).splitlines() if line and not line.startswith(skipped))
    return next(lines, type(error).__name__)[:200].rstrip(":")


def serve_model(engine: Engine, job: Job, replies: IO[str]) -> None:
    try:
        runner = engine.runner(job)
        print(json.dumps({"value": None}), file=replies)
        for line in sys.stdin:
            method, arguments, limit = json.loads(line)
            if method == "close":
                print(json.dumps({"value": None}), file=replies)
                break
            # The signal ends the fork even in the middle of a kernel, where no handler could run.
            signal.setitimer(signal.ITIMER_REAL, limit)
            value = getattr(runner, method)(*arguments)
            signal.setitimer(signal.ITIMER_REAL, 0)
            print(json.dumps({"value": value}), file=replies)
    except Exception as error:
        print(json.dumps({"error": summary(error)}), file=replies)


def serve(engine: Engine) -> None:
    replies = open(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Libraries print too.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # OpenVINO then sends nothing.
    if engine.modules:
        importlib.import_module(engine.modules[0])
    for line in sys.stdin:
        method, arguments, _ = json.loads(line)
        if method != "open":
            continue  # It was meant for a fork that died while idle, which has been reported.
        model, threads, program = arguments
        if (fork := os.fork()) == 0:
            serve_model(engine, Job(Path(model), threads, program), replies)
            os._exit(0)
        if code := os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1]):
            reason = "ran out of time" if code == -signal.SIGALRM else f"ended with status {code}"
            print(json.dumps({"error": reason}), file=replies)


if __name__ == "__main__":
    serve(ENGINES[sys.argv[1]])
