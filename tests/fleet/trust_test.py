"""Only signed code runs. The foreign code here works, and gives Exp's answer in place of Tanh's."""

import stat
from pathlib import Path

from clients import FleetTest, ask, field, frit, make_keys, run
from servers import Redis, http_answer, impostor

SIGNATURE_BYTES = 64 + 8 + 32  # With the magic and the public key.


def crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc ^ 0xFFFFFFFF


def relabelled(entry: bytes, old_key: str, new_key: str) -> bytes:
    entry = entry.replace(old_key.encode(), new_key.encode(), 1)
    head = entry[16 : 16 + int.from_bytes(entry[12:16], "little")]
    return entry[:8] + crc32c(head).to_bytes(4, "little") + entry[12:]


class TrustTest(FleetTest):
    def test_no_foreign_code_runs(self) -> None:
        redis, tanh, exp = self.keep(Redis()), self.chain("Tanh"), self.chain("Exp")
        disk = f"--cache_dir={self.scratch}/disk"
        alone, foreign = (self.client(model, redis.flag, self.sign, disk) for model in (tanh, exp))
        ours, theirs = (ask("cache", "ls", "--kind=kernel", f"--op={op}", disk)["entries"][0] for op in ("Tanh", "Exp"))
        key = f"frit:1:{ours['key']}"
        genuine, swapped = redis.call("GET", key), redis.call("GET", f"frit:1:{theirs['key']}")
        forged = relabelled(Path(theirs["path"]).read_bytes(), theirs["key"], ours["key"])

        # A stranger publishes the forgery, and it does run for whoever trusts the stranger.
        Path(ours["path"]).write_bytes(forged)
        sign_as_stranger, trust_stranger = make_keys(self.scratch / "stranger")
        self.client(tanh, redis.flag, sign_as_stranger, disk)
        self.assertEqual(self.client(tanh, redis.flag, trust_stranger).outputs, foreign.outputs)
        self.assertNotEqual(foreign.outputs, alone.outputs)
        strangers = redis.call("GET", key)

        for name, entry, reason in (
            ("unsigned", forged, "not signed"),
            ("altered", genuine[:SIGNATURE_BYTES] + forged, "altered"),
            ("wrongly signed", strangers, "--trusted_keys"),
            ("misattributed", strangers[:64] + genuine[64:SIGNATURE_BYTES] + forged, "altered"),
            ("swapped", swapped, "it is the entry of"),
            ("truncated", genuine[:-1], "altered"),
            ("empty", b"", "not signed"),
        ):
            with self.subTest(name), impostor(http_answer(200, field(1, entry))) as service:
                redis.call("SET", key, value=entry)
                for remote in (redis.flag, service.as_service):
                    self.assert_compiled_locally(self.client(tanh, remote), alone, reason)
                (damaged,) = ask("cache", "verify", redis.flag, self.trust, status=1)["damaged"]
                self.assertIn(reason, damaged["problem"])

        # The service does not lend its signature to a forgery either.
        redis.call("SET", key, value=strangers)
        honest = self.serve(redis.flag, self.trust)
        self.assert_served(self.client(tanh, honest.flag), alone)
        self.assertEqual(honest.metric("kernels_compiled_total"), 1)

    def test_any_of_several_keys_will_do(self) -> None:
        model, (sign, trust) = self.chain("Tanh"), make_keys(self.scratch / "next")
        both = f"{self.trust},{trust.partition('=')[2]}"
        for service in (self.serve(), self.serve(sign)):
            self.assert_served(self.client(model, service.flag, both), run(model))

    def test_a_remote_without_trusted_keys_is_wrong_usage(self) -> None:
        with impostor(b"") as remote:
            for flag in (remote.as_cache, remote.as_service):
                self.assertIn("--trusted_keys", frit("run", *self.chain("Tanh"), flag, status=2).stderr)
        self.assertEqual(remote.requests, [])

    def test_the_secret_key_is_private_and_never_replaced_or_shown(self) -> None:
        path = self.scratch / "fleet.secret"
        secret = path.read_text()
        self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o600)
        self.assertIn(str(path), frit("keygen", self.scratch / "fleet", status=1).stderr)
        self.assertEqual(path.read_text(), secret)
        for flag in ("--trusted_keys", "--token_file"):
            error = frit("run", *self.chain("Tanh"), f"{flag}={path}", status=2).stderr
            self.assertIn(str(path), error)
            self.assertNotIn(secret.split()[1][:16], error)
