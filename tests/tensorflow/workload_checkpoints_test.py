"""Frit runs three steps of each stateful workload, and TensorFlow restores the checkpoint. FRIT names the program."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

WORKLOADS = Path(__file__).resolve().parents[3] / "shared" / "workloads"
STEPS = 3


@unittest.skipUnless(WORKLOADS.exists(), "the workloads are not beside this checkout")
class WorkloadCheckpointsTest(unittest.TestCase):
    def test_every_variable_is_within_the_state_tolerance(self) -> None:
        sys.path.append(str(WORKLOADS))
        self.addCleanup(sys.path.remove, str(WORKLOADS))
        import suite

        checked = 0
        for entry in suite.select(["fusion", "training"], []):
            if (workload := entry.build(0)).stateful:
                with self.subTest(entry.name), tempfile.TemporaryDirectory() as scratch:
                    error = self.worst_error(workload, Path(scratch))
                    print(f"{entry.name}: relative error {error:.1e}, tolerance {workload.state_tolerance:.0e}")
                    self.assertLessEqual(error, workload.state_tolerance)
                checked += 1
        self.assertGreater(checked, 0)

    def worst_error(self, workload: Any, scratch: Path) -> float:
        serve = tf.function(workload.step, autograph=False).get_concrete_function(**workload.signature())
        tf.saved_model.save(workload.module, str(scratch / "model"), serve)
        np.savez(scratch / "inputs.npz", **workload.inputs)
        command = [os.environ["FRIT"], "run", str(scratch / "model"), f"--inputs={scratch}/inputs.npz"]
        command += [f"--steps={STEPS}", f"--save={scratch}/trained"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

        for _ in range(STEPS):
            serve(**{name: tf.constant(value) for name, value in workload.inputs.items()})
        variables = list(serve.variables)
        expected = [variable.numpy().astype(np.float64) for variable in variables]
        for variable in variables:  # So that one which the checkpoint lacks cannot pass.
            variable.assign(tf.fill(variable.shape, variable.dtype.max))
        tf.train.Checkpoint(workload.module).read(str(scratch / "trained")).expect_partial()
        errors = [
            np.linalg.norm(variable.numpy() - want) / (np.linalg.norm(want) or 1)
            for variable, want in zip(variables, expected, strict=True)
        ]
        return float(np.max(errors))
