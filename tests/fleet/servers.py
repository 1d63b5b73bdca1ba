"""Servers on loopback, each of which ends with its `with` block."""

import contextlib
import http.client
import os
import re
import shutil
import signal
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

FRIT = os.environ["FRIT"]
EXAMPLES = Path(__file__).parents[2] / "examples"
LOOPBACK = "127.0.0.1"
PATIENCE = 120  # Seconds after which something counts as hung.
AnyServer = TypeVar("AnyServer", bound="Server")


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(0.01)


@contextlib.contextmanager
def reserved_port() -> Iterator[int]:
    """A port that refuses connections, until a server of ours listens on it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((LOOPBACK, 0))
        yield holder.getsockname()[1]


def make_certificate(prefix: Path) -> tuple[str, str]:
    """A self-signed certificate for loopback, and its key."""
    certificate, key = f"{prefix}.crt", f"{prefix}.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=frit -addext".split()
    command += [f"subjectAltName=IP:{LOOPBACK}", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


class Server:
    """A process group with a directory and a log."""

    def __init__(self) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        self.directory = Path(self.scratch.name)

    def start(self, *command: str | Path, ready: str) -> None:
        with open(self.directory / "log", "ab") as log:
            self.process = subprocess.Popen(command, cwd=self.directory, stdout=log, stderr=log, start_new_session=True)
        try:
            wait_until(lambda: ready in self.log() or self.process.poll() is not None, ready)
            if ready not in self.log():
                raise RuntimeError(f"{command[0]} did not start: {self.log()}")
        except BaseException:
            self.__exit__()
            raise

    def log(self) -> str:
        return (self.directory / "log").read_text()

    def __enter__(self: AnyServer) -> AnyServer:
        return self

    def __exit__(self, *_: object) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        self.scratch.cleanup()


class Service(Server):
    def __init__(self, *options: str, workers: int = 2) -> None:
        super().__init__()
        defaults = (f"--listen={LOOPBACK}:0", f"--workers={workers}", "--cache_dir=")
        self.start(FRIT, "serve", *defaults, *options, ready="listening on")
        (self.url,) = re.findall(r"listening on (\S+)", self.log())
        self.port = int(self.url.rpartition(":")[2])
        self.flag = f"--compile_service={self.url}"
        wait_until(lambda: len(self.workers()) == workers, "the workers")

    def workers(self) -> list[int]:
        """All that it has ever started."""
        return [int(pid) for pid in re.findall(r"started worker (\d+)", self.log())]

    def signal_workers(self, number: int) -> None:
        for worker in self.workers():
            os.kill(worker, number)

    def ask(self, method: str, path: str, body: Any = None, **headers: str) -> tuple[http.client.HTTPResponse, bytes]:
        with contextlib.closing(http.client.HTTPConnection(LOOPBACK, self.port, timeout=PATIENCE)) as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return response, response.read()

    def post(self, body: Any, **headers: str) -> tuple[http.client.HTTPResponse, bytes]:
        return self.ask("POST", "/v1/compile", body, **headers)

    def metric(self, name: str) -> float:
        lines = self.ask("GET", "/metrics")[1].decode().splitlines()
        return float(dict(line.rsplit(" ", 1) for line in lines)["frit_" + name])

    def wait_for_work(self) -> None:
        wait_until(lambda: self.metric("queue_kernels") > 0, "a kernel in the queue")


class Redis(Server):
    def __init__(self, password: str = "") -> None:
        super().__init__()
        self.login = ["--no-auth-warning", "-a", password] if password else []
        with reserved_port() as self.port:
            options = ("--bind", LOOPBACK, "--port", str(self.port), "--save", "", "--requirepass", password)
            self.start("redis-server", *options, ready="Ready to accept connections")
        self.flag = f"--remote_cache=redis://{LOOPBACK}:{self.port}"

    def call(self, *words: str, value: bytes | None = None) -> bytes:
        """`value` is a last word, which may hold any bytes."""
        command = ["redis-cli", "-h", LOOPBACK, "-p", str(self.port), "--raw", *self.login]
        command += words if value is None else ["-x", *words]
        return subprocess.run(command, input=value, capture_output=True, check=True, timeout=PATIENCE).stdout[:-1]

    def entries(self) -> list[str]:
        return self.call("KEYS", "frit:1:*").decode().split()


class Balancer(Server):
    """nginx, with the configuration that the manual gives."""

    def __init__(self, first: Service, second: Service) -> None:
        super().__init__()
        self.directory.chmod(0o755)  # Root's nginx has workers of another user.
        with reserved_port() as port:
            ports = {"7420": port, "7421": first.port, "7422": second.port}
            site = re.sub(r"742\d", lambda old: str(ports[old[0]]), (EXAMPLES / "fleet/nginx.conf").read_text())
            paths = "".join(f"{kind}_temp_path {kind};" for kind in "client_body proxy fastcgi uwsgi scgi".split())
            (self.directory / "nginx.conf").write_text(
                f"daemon off; pid pid; error_log stderr notice; events {{}} http {{ access_log off; {paths}\n{site} }}"
            )
            nginx = shutil.which("nginx") or "/usr/sbin/nginx"
            self.start(nginx, "-e", "stderr", "-p", self.directory, "-c", "nginx.conf", ready="start worker process ")
        self.flag = f"--compile_service=http://{LOOPBACK}:{port}"


@dataclass
class Impostor:
    port: int
    requests: list[bytes]

    @property
    def as_service(self) -> str:
        return f"--compile_service=http://{LOOPBACK}:{self.port}"

    @property
    def as_cache(self) -> str:
        return f"--remote_cache=redis://{LOOPBACK}:{self.port}"


@contextlib.contextmanager
def impostor(answer: bytes, then_trickle: bytes | None = None) -> Iterator[Impostor]:
    """Records each HTTP body or Redis command, and sends `answer`.

    It then hangs up, unless it is to trickle some bytes, or none, for ever.
    """
    requests: list[bytes] = []
    ended = threading.Event()

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            first = self.rfile.readline()
            if first.startswith(b"POST"):
                requests.append(self.rfile.read(int(http.client.parse_headers(self.rfile)["Content-Length"])))
            elif first:
                requests.append(b"".join(self.rfile.readline() for _ in range(2 * int(first[1:]))))
            with contextlib.suppress(ConnectionError):
                self.wfile.write(answer)
                while then_trickle is not None and not ended.wait(0.02):
                    self.wfile.write(then_trickle)

    with socketserver.ThreadingTCPServer((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield Impostor(server.server_address[1], requests)
        finally:
            ended.set()
            server.shutdown()


def http_answer(status: int, body: bytes = b"", header: str = "Server: impostor") -> bytes:
    return f"HTTP/1.1 {status} -\r\n{header}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body
