"""Drives headless Chromium through its DevTools pipe, which opens no port."""

import base64
import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

OPTIONS = """--headless --remote-debugging-pipe --window-size=1400,900 --disable-gpu --disable-dev-shm-usage
    --no-first-run --disable-background-networking --disable-component-update --disable-crash-reporter""".split()
# No name resolves, so neither the page nor the browser can reach anything.
OPTIONS.append("--host-resolver-rules=MAP * ~NOTFOUND")


class Browser:
    def __init__(self) -> None:
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        # Chromium refuses to start its sandbox as root.
        options = [*OPTIONS, f"--user-data-dir={self.profile.name}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *options, "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        self.unread = b""
        self.events: list[dict[str, Any]] = []
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self) -> None:
        with self.process:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.profile.cleanup()

    def receive(self) -> dict[str, Any]:
        assert self.process.stdout
        while b"\0" not in self.unread:
            chunk = self.process.stdout.read(1 << 20)
            if not chunk:
                raise ConnectionError("Chromium has exited")
            self.unread += chunk
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def call(self, method: str, **parameters: Any) -> Any:
        assert self.process.stdin
        request = {"id": 1, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while "id" not in (message := self.receive()):
            self.events.append(message)
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def heard(self, *methods: str) -> list[Any]:
        return [event["params"] for event in self.events if event["method"] in methods]

    def open(self, page: Path) -> None:
        self.events.clear()
        self.call("Page.navigate", url=page.as_uri())
        while not self.heard("Page.loadEventFired"):
            self.events.append(self.receive())

    def evaluate(self, expression: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        if "exceptionDetails" in answer:
            raise RuntimeError(f"{expression}: {answer['result']}")
        return answer["result"].get("value")

    def texts(self, selector: str) -> list[str]:
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)")

    def boxes(self, selector: str) -> list[dict[str, float]]:
        everything = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(everything + ".map(e => e.getBoundingClientRect().toJSON())")

    def click(self, selector: str) -> None:
        """With the mouse, in the middle of the first match."""
        box = self.boxes(selector)[0]
        middle = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **middle)

    def search(self, text: str) -> None:
        self.evaluate("document.getElementById('search').select()")
        self.call("Input.insertText", text=text)

    def screenshot(self, file: Path) -> None:
        file.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
