"""The remotes from inside TensorFlow, which carries a libcurl and a TLS library of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1] / "fleet"))
import clients  # noqa: E402
import servers  # noqa: E402

PROGRAM = """
import sys, numpy as np, tensorflow as tf
model = tf.saved_model.load(sys.argv[1])
inputs = {name: tf.constant(array) for name, array in np.load(sys.argv[1] + "/inputs.npz").items()}
print(model.signatures["serving_default"](**inputs)["encoded"].numpy().tobytes().hex())
"""


class TensorFlowClientTest(clients.FleetTest):
    def tensorflow(self, *flags: str) -> tuple[str, Any]:
        report = self.scratch / "report.json"
        flags += ("--auto_jit=on --compile=strict --cache_dir=", f"--report={report}", self.trust, *clients.PATIENT)
        command = [sys.executable, "-c", PROGRAM, clients.ENCODER[0]]
        done = subprocess.run(command, env=os.environ | {"FRIT_FLAGS": " ".join(flags)}, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertNotIn("frit:", done.stderr)
        return done.stdout, json.loads(report.read_text())

    def test_it_compiles_nothing_through_the_service_or_redis(self) -> None:
        certificate, key = servers.make_certificate(self.scratch / "tls")
        redis = self.keep(servers.Redis())
        service = self.serve(f"--tls_cert={certificate}", f"--tls_key={key}")
        expected, alone = self.tensorflow(redis.flag, self.sign)
        self.assertGreater(alone["kernels_compiled"], 0)
        for flags in ([redis.flag], [service.flag, f"--ca_file={certificate}"]):
            output, stats = self.tensorflow(*flags)
            self.assertEqual((stats["kernels_compiled"], stats["kernels_from_remote"]), (0, alone["kernels_compiled"]))
            self.assertEqual(output, expected)
