"""`frit serve`."""

import os
import random
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from clients import ENCODER, PATIENT, FleetTest, ask, field, frit, requests_of, run
from servers import LOOPBACK, Balancer, Redis, Service, make_certificate, wait_until


class ServiceTest(FleetTest):
    def setUp(self) -> None:
        # The pool comes first, so that it waits for its clients only once the servers have ended.
        self.pool = ThreadPoolExecutor(32)
        self.addCleanup(self.pool.shutdown)
        super().setUp()

    def request(self, *ops: str) -> bytes:
        return requests_of(self.chain(*ops), self.trust)[0]

    def held_service(self, *options: str, workers: int = 2) -> Service:
        service = self.serve(*options, workers=workers)
        service.signal_workers(signal.SIGSTOP)
        return service

    def test_a_client_compiles_nothing_and_keeps_what_it_gets(self) -> None:
        service, disk = self.serve(), f"--cache_dir={self.scratch}/disk"
        alone = run(ENCODER)
        self.assert_served(self.client(ENCODER, service.flag, disk), alone)
        again = self.client(ENCODER, service.flag, disk)
        self.assertEqual(again.stats["kernels_from_disk"], alone.stats["kernels_compiled"])
        self.assertEqual(again.outputs, alone.outputs)
        self.assertEqual(service.metric('requests_total{code="200"}'), alone.stats["plans"])
        self.assertEqual(service.metric('request_seconds_bucket{le="+Inf"}'), alone.stats["plans"])
        self.assertEqual(service.log().count('path="/v1/compile" status=200'), alone.stats["plans"])

    def test_it_compiles_for_other_machines(self) -> None:
        service = self.serve()
        for machine in (["--arch=neoverse-v1"], ["--arch=sapphirerapids"], ["--device=gpu", "--arch=sm_90"]):
            with self.subTest(machine):
                command = ["compile", *ENCODER, *machine, "--cache_dir="]
                alone = ask(*command)["stats"]
                served = ask(*command, service.flag, self.trust, *PATIENT)["stats"]
                self.assertEqual(served["kernels_compiled"], 0)
                self.assertEqual(served["kernels_from_remote"], alone["kernels_compiled"])

    def test_a_request_holds_no_weights_or_names(self) -> None:
        (request,) = requests_of(ENCODER, self.trust)
        (data,) = Path(ENCODER[0]).glob("variables/*.data-*")
        weights = data.read_bytes()
        pieces = [weights[i : i + 8] for i in range(0, len(weights), 4)]
        self.assertEqual([piece for piece in pieces if len(set(piece)) == 8 and piece in request], [])
        for name in (b"encoder", b"MatMul", b"tokens"):
            self.assertNotIn(name, request)

    def test_thirty_two_cold_clients_have_each_kernel_compiled_once(self) -> None:
        alone, service = run(ENCODER), self.held_service()
        kernels = alone.stats["kernels_compiled"]
        clients = [self.pool.submit(self.client, ENCODER, service.flag) for _ in range(32)]
        wait_until(lambda: service.metric("kernels_requested_total") == 32 * kernels, "all of the clients")
        service.signal_workers(signal.SIGCONT)
        for client in clients:
            self.assert_served(client.result(), alone)
        self.assertEqual(service.metric("kernels_compiled_total"), kernels)

    def test_a_replica_is_killed_behind_nginx(self) -> None:
        alone, doomed, survivor = run(ENCODER), self.held_service(), self.serve()
        balancer = self.keep(Balancer(doomed, survivor))
        clients = [self.pool.submit(self.client, ENCODER, balancer.flag) for _ in range(32)]
        doomed.wait_for_work()
        os.killpg(doomed.process.pid, signal.SIGKILL)
        for client in clients:
            self.assert_served(client.result(), alone)
        self.assertEqual(survivor.metric('requests_total{code="200"}'), 32)

    def test_replicas_share_through_redis_and_restart_warm_from_disk(self) -> None:
        alone, redis, disk = run(ENCODER), self.keep(Redis()), f"--cache_dir={self.scratch}/disk"
        kernels, shared = alone.stats["kernels_compiled"], [redis.flag, self.trust, *PATIENT]
        for level, options in (("compiled", shared), ("from_remote", [*shared, disk]), ("from_disk", [disk])):
            service = self.serve(*options)
            self.assert_served(self.client(ENCODER, service.flag), alone)
            self.assertEqual(service.metric(f"kernels_{level}_total"), kernels)
            service.process.terminate()
            self.assertEqual(service.process.wait(), 0)
        self.assert_served(self.client(ENCODER, redis.flag), alone)

    def test_its_memory_is_bounded(self) -> None:
        service = self.serve("--memory_cache_max_bytes=10K")
        self.assert_served(self.client(ENCODER, service.flag), run(ENCODER))
        wait_until(lambda: service.metric("memory_cache_bytes") <= 10 << 10, "eviction")

    def test_a_token_is_demanded_and_never_shown(self) -> None:
        model = self.chain("Tanh")
        for name in ("right", "wrong"):
            (self.scratch / name).write_text(f"{name}-hunter2\n")
        right, wrong = (f"--token_file={self.scratch / name}" for name in ("right", "wrong"))
        alone, service = run(model), self.serve(right)
        for flags in ([], [wrong]):
            refused = self.client(model, service.flag, *flags)
            self.assert_compiled_locally(refused, alone, "--token_file")
            self.assertNotIn("hunter2", refused.warnings[0])
        self.assertEqual(service.metric("kernels_requested_total"), 0)
        self.assert_served(self.client(model, service.flag, right), alone)
        self.assertNotIn("hunter2", service.log())

    def test_tls(self) -> None:
        model = self.chain("Tanh")
        (certificate, key), (other, other_key) = (make_certificate(self.scratch / name) for name in "ab")
        alone, service = run(model), self.serve(f"--tls_cert={certificate}", f"--tls_key={key}")
        self.assertTrue(service.url.startswith("https://"))
        self.assert_served(self.client(model, service.flag, f"--ca_file={certificate}"), alone)
        for flags in ([], [f"--ca_file={other}"]):
            self.assert_compiled_locally(self.client(model, service.flag, *flags), alone, "certificate")
        mismatched = (f"--listen={LOOPBACK}:0", f"--tls_cert={certificate}", f"--tls_key={other_key}")
        self.assertIn("a pair", frit("serve", self.sign, *mismatched, status=1).stderr)

    def test_it_listens_on_loopback_by_default(self) -> None:
        try:
            said = self.serve("--listen=", workers=1).url
        except RuntimeError as port_is_taken:
            said = str(port_is_taken)
        self.assertIn(f"{LOOPBACK}:7420", said)

    def test_mistakes_in_starting_it(self) -> None:
        taken = self.keep(socket.create_server((LOOPBACK, 0))).getsockname()[1]
        for status, options, message in (
            (2, [], "--signing_key"),
            (2, [self.sign, "--listen=0.0.0.0:0"], "--token_file"),
            (2, [self.sign, f"--listen={LOOPBACK}"], "HOST:PORT"),
            (2, [self.sign, "--tls_cert=x"], "--tls_key"),
            (2, [self.sign, "--workers=0"], "--workers"),
            (1, [self.sign, f"--listen={LOOPBACK}:{taken}"], f"{taken}"),
        ):
            with self.subTest(options):
                self.assertIn(message, frit("serve", f"--listen={LOOPBACK}:0", *options, status=status).stderr)

    def test_oversized_and_malformed_requests(self) -> None:
        service, good = self.serve("--max_request_bytes=20000"), self.request("Tanh")
        compiler = field(1, ask("cache", "stats", f"--cache_dir={self.scratch}/none")["compiler"].encode())
        for status, body in (
            (413, bytes(20001)),
            (413, bytes(8 << 20)),
            (413, iter([bytes(9000)] * 3)),  # In chunks, which announce no size.
            (400, b""),
            (400, b"\xff" * 100),
            (400, good[:-1]),
            (400, compiler + field(2, b"") * 4097),
            (409, field(1, b"0.0.1+0") + good.removeprefix(compiler)),
            (422, compiler + field(2, b"no kernel")),
            (200, good),
        ):
            self.assertEqual(service.post(body)[0].status, status, repr(body)[:60])
        for status, method, path in ((404, "POST", "/v2/compile"), (405, "GET", "/v1/compile"), (404, "GET", "/%0Ax")):
            self.assertEqual(service.ask(method, path)[0].status, status)
        for line in service.log().splitlines():
            self.assertRegex(line, "^(time=|frit: )")

    def test_damaged_kernels_fail_only_their_own_requests(self) -> None:
        service, good, choose = self.serve("--compile_timeout_ms=3000"), self.request("Tanh"), random.Random(1)
        statuses = set()
        for _ in range(40):
            damaged = bytearray(good)
            damaged[-choose.randrange(1, 120)] ^= 1 << choose.randrange(8)
            statuses.add(service.post(damaged)[0].status)
        self.assertIn(422, statuses)
        self.assertLessEqual(statuses, {200, 422})
        self.assertEqual(service.post(good)[0].status, 200)

    def test_a_worker_that_dies_fails_only_its_own_request(self) -> None:
        service = self.held_service(workers=1)
        victim = self.pool.submit(service.post, self.request("Tanh"))
        service.wait_for_work()
        bystander = self.pool.submit(service.post, self.request("Exp"))
        wait_until(lambda: service.metric("queue_kernels") == 2, "the second kernel")
        service.signal_workers(signal.SIGKILL)
        self.assertIn(b"the worker died", victim.result()[1])
        self.assertEqual(bystander.result()[0].status, 200)
        self.assertEqual(service.post(self.request("Tanh"))[0].status, 200)

    def test_a_worker_that_hangs_is_replaced(self) -> None:
        service, request = self.held_service("--compile_timeout_ms=2000", workers=1), self.request("Tanh")
        self.assertIn(b"too long", service.post(request)[1])
        self.assertEqual(service.post(request)[0].status, 200)
        self.assertEqual(service.metric("kernels_failed_total"), 1)
        self.assertFalse(Path(f"/proc/{service.workers()[0]}").exists())

    def check_overload(self, limit: str) -> None:
        service, model = self.held_service(limit), self.chain("Exp")
        first, second = self.request("Tanh"), self.request("Exp")
        held = self.pool.submit(service.post, first)
        service.wait_for_work()
        refusal = service.post(second)[0]
        self.assertEqual((refusal.status, refusal.headers["Retry-After"]), (503, "2"))
        self.assert_compiled_locally(self.client(model, service.flag), run(model), "overloaded")
        self.assertEqual(service.ask("GET", "/healthz")[0].status, 200)
        service.signal_workers(signal.SIGCONT)
        self.assertEqual(held.result()[0].status, 200)
        wait_until(lambda: service.post(second)[0].status == 200, "room")

    def test_a_full_queue_refuses_more(self) -> None:
        self.check_overload("--max_queue=1")

    def test_too_many_requests_are_refused(self) -> None:
        self.check_overload("--max_requests=1")

    def test_sigterm_drains_it(self) -> None:
        service, request = self.held_service(), self.request("Tanh")
        self.assertEqual(service.ask("GET", "/readyz")[0].status, 200)
        held = self.pool.submit(service.post, request)
        service.wait_for_work()
        service.process.terminate()
        wait_until(lambda: service.ask("GET", "/readyz")[0].status == 503, "the drain")
        self.assertEqual(service.post(request)[0].status, 503)
        service.signal_workers(signal.SIGCONT)
        self.assertEqual(held.result()[0].status, 200)
        self.assertEqual(service.process.wait(), 0)
        self.assertEqual([pid for pid in service.workers() if Path(f"/proc/{pid}").exists()], [])
