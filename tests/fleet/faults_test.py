"""A remote can only help. The model has three plans, so a client that did not back off would ask three times."""

from clients import FleetTest, field, run
from servers import LOOPBACK, http_answer, impostor, reserved_port

WAIT_MS = 1000


class FaultsTest(FleetTest):
    def setUp(self) -> None:
        super().setUp()
        self.model = self.chain("Tanh", "Exp", "Sin")
        self.alone = run(self.model)
        self.assertEqual(self.alone.stats["plans"], 3)

    def check(self, warning: str, *flags: str) -> None:
        # A publisher has more occasions to warn and to wait.
        self.assert_compiled_locally(self.client(self.model, self.sign, *flags), self.alone, warning)

    def test_a_dead_remote(self) -> None:
        with reserved_port() as port:
            self.check("refused", f"--remote_cache=redis://{LOOPBACK}:{port}")
            self.check("connect", f"--compile_service=http://{LOOPBACK}:{port}")

    def test_a_stalled_or_trickling_service(self) -> None:
        for start, trickle in ((b"", b""), (b"HTTP/1.1 200 OK\r\n\r\n", b"x")):
            with self.subTest(start), impostor(start, trickle) as remote:
                self.check(f"answer within {WAIT_MS} ms", remote.as_service, f"--service_timeout_ms={WAIT_MS}")
                self.assertEqual(len(remote.requests), 1)

    def test_a_stalled_or_trickling_cache(self) -> None:
        for start, trickle in ((b"", b""), (b"*1\r\n$1000000\r\n", b"x")):
            with self.subTest(start), impostor(start, trickle) as remote:
                self.check(f"answer within {WAIT_MS} ms", remote.as_cache, f"--remote_timeout_ms={WAIT_MS}")
                self.assertEqual(len(remote.requests), 1)

    def test_a_service_that_answers_rubbish(self) -> None:
        elsewhere = self.keep(impostor(b""))
        for answer, warning in (
            (b"", "the compile service"),
            (b"\0\1\2 rubbish", "the compile service"),
            (http_answer(200, b"<html>"), "malformed"),
            (http_answer(200), "malformed"),
            (http_answer(200, field(1, b"a") * 2), "malformed"),
            (http_answer(200, field(1, b"a")), "not signed"),
            (http_answer(200, bytes(65 << 20)), "too long"),
            (http_answer(307, header=f"Location: http://{LOOPBACK}:{elsewhere.port}/"), "307"),
            (http_answer(409), "another build"),
            (http_answer(503, header="Retry-After: 99999999999999999"), "overloaded"),
        ):
            with self.subTest(answer[:50]), impostor(answer) as remote:
                self.check(warning, remote.as_service)
                self.assertEqual(len(remote.requests), 1)
        self.assertEqual(elsewhere.requests, [])

    def test_a_cache_that_answers_rubbish(self) -> None:
        for answer, warning in (
            (b"", "the remote cache"),
            (http_answer(400), "malformed"),
            (b"*0\r\n", "malformed"),
            (b"*2000000000\r\n", "the remote cache"),
            (b"*1\r\n" * 100, "the remote cache"),
            (b"*1\r\n$2000000000\r\n" + bytes(65 << 20), "too long"),
            (b"-LOADING \x1b[2J\r\n", "error LOADING;"),
        ):
            with self.subTest(answer[:50]), impostor(answer) as remote:
                self.check(warning, remote.as_cache)
                self.assertEqual(len(remote.requests), 1)
