"""`--remote_cache`, on a real Redis."""

from clients import ENCODER, FleetTest, ask, frit, run
from servers import LOOPBACK, Redis


class RemoteCacheTest(FleetTest):
    def test_only_a_holder_of_the_key_publishes_and_then_all_are_served(self) -> None:
        redis = self.keep(Redis())
        alone = self.client(ENCODER, redis.flag)
        self.assertEqual((redis.entries(), alone.warnings), ([], []))
        self.client(ENCODER, redis.flag, self.sign, "--remote_cache_ttl=1000")
        self.assertEqual(len(redis.entries()), alone.stats["kernels_compiled"])
        for key in (*redis.entries(), "frit:usage"):
            self.assertIn(int(redis.call("TTL", key)), range(1, 1001))

        redis.call("CONFIG", "RESETSTAT")
        self.assert_served(self.client(ENCODER, redis.flag), alone)
        self.assertIn(f"cmdstat_mget:calls={alone.stats['plans']},", redis.call("INFO", "commandstats").decode())

    def test_a_publisher_shares_what_its_disk_has(self) -> None:
        redis, model, disk = self.keep(Redis()), self.chain("Tanh", "Exp"), f"--cache_dir={self.scratch}/disk"
        alone = run(model, disk)
        self.client(model, redis.flag, self.sign, disk)
        self.assert_served(self.client(model, redis.flag), alone)

    def test_the_service_supplies_what_the_cache_lacks(self) -> None:
        redis, service, model = self.keep(Redis()), self.serve(), self.chain("Tanh", "Exp")
        self.client(self.chain("Tanh"), redis.flag, self.sign)
        self.assert_served(self.client(model, redis.flag, service.flag), run(model))
        self.assertEqual(service.metric("kernels_requested_total"), 1)

    def test_passwords_users_and_databases(self) -> None:
        redis, model = self.keep(Redis("hunter2@/")), self.chain("Tanh")
        redis.call("ACL", "SETUSER", "reader", "on", ">hunter2", "~frit:*", "+mget", "+select")

        def flag(login: str) -> str:
            return f"--remote_cache=redis://{login}{LOOPBACK}:{redis.port}/3"

        alone = self.client(model, flag(":hunter2%40%2F@"), self.sign)
        self.assertEqual(redis.entries(), [], "they belong in database 3")
        self.assert_served(self.client(model, flag("reader:hunter2@")), alone)
        for login, error in (("", "NOAUTH"), (":hunter2@", "WRONGPASS")):
            refused = self.client(model, flag(login))
            self.assert_compiled_locally(refused, alone, error)
            self.assertNotIn("hunter2", refused.warnings[0])

        report = self.scratch / "report.json"
        self.client(model, flag("reader:hunter2@"), f"--report={report}")
        self.assertNotIn("hunter2", report.read_text())
        for status, words in (
            (0, ["cache", "stats", flag(":hunter2%40%2F@"), self.trust]),
            (1, ["cache", "ls", flag(":hunter2@"), self.trust]),
            (1, ["cache", "ls", f"--cache_dir={self.scratch}", flag(":hunter2@").partition("=")[2]]),
            (2, ["run", *model, flag(":hunter2@")]),
        ):
            for json in ([], ["--json"]):
                done = frit(*words, *json, status=status)
                self.assertNotIn("hunter2", done.stdout + done.stderr)

    def test_nothing_is_published_to_the_wrong_database(self) -> None:
        redis, model, disk = self.keep(Redis()), self.chain("Tanh"), f"--cache_dir={self.scratch}/disk"
        run(model, disk)
        self.assertEqual(len(self.client(model, f"{redis.flag}/99", self.sign, disk).warnings), 1)
        self.assertEqual(redis.entries(), [])

    def test_a_full_server_warns_once_and_serves_what_it_has(self) -> None:
        redis, kept, other = self.keep(Redis()), self.chain("Tanh"), self.chain("Exp", "Sin", "Cos")
        alone = self.client(kept, redis.flag, self.sign)
        redis.call("CONFIG", "SET", "maxmemory", "1")
        self.assert_compiled_locally(self.client(other, redis.flag, self.sign), run(other), "OOM")
        self.assert_served(self.client(kept, redis.flag), alone)

    def test_an_upload_that_stalls_holds_up_no_step(self) -> None:
        redis, model, disk = self.keep(Redis()), self.chain("Tanh", "Exp", "Sin"), f"--cache_dir={self.scratch}/disk"
        alone = run(model, disk)
        redis.call("CLIENT", "PAUSE", "1000000", "WRITE")
        publisher = self.client(model, redis.flag, self.sign, disk)
        self.assertEqual((publisher.outputs, publisher.warnings, redis.entries()), (alone.outputs, [], []))

    def test_the_cache_commands(self) -> None:
        redis, model = self.keep(Redis()), self.chain("Tanh", "Exp")
        remote = (redis.flag, self.trust)
        self.client(model, redis.flag, self.sign)
        self.client(model, redis.flag)
        entries = ask("cache", "ls", *remote)["entries"]
        self.assertCountEqual([entry["path"] for entry in entries], redis.entries())
        self.assertCountEqual([entry["ops"] for entry in entries], ["Tanh", "Exp"])
        self.assertIn("define void", ask("cache", "show", entries[0]["key"][:8], *remote)["llvm_ir"])
        stats = ask("cache", "stats", *remote)
        self.assertEqual((stats["entries"], stats["hits"], stats["misses"]), (2, 2, 2))
        self.assertEqual(ask("cache", "verify", *remote)["checked"], 2)

        redis.call("SETRANGE", entries[0]["path"], "300", "damage")
        (damaged,) = ask("cache", "verify", "--remove", *remote, status=1)["damaged"]
        self.assertEqual(damaged["key"], entries[0]["key"])
        self.assertEqual(redis.entries(), [entries[1]["path"]])
        self.assertIn("only on a directory", frit("cache", "clear", *remote, status=1).stderr)
