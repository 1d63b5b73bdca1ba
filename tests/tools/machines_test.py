"""Right answers from code for older instruction sets, and from tensors that 32 bits cannot index."""

import os
import platform
import tempfile
import unittest
from pathlib import Path

from program import FRIT, MODELS, run

ELEMENTS = 2**31 + 256


def constant(name: str, dtype: str, dims: list[int], values: list[int]) -> str:
    field = "int64_val" if dtype == "INT64" else "int_val"
    shape = " ".join(f"dim {{ size: {size} }}" for size in dims)
    tensor = f"tensor {{ dtype: DT_{dtype} tensor_shape {{ {shape} }} {field}: {values} }}"
    return op(name, "Const", [], f"attr {{ key: 'value' value {{ {tensor} }} }}", dtype=dtype)


def op(name: str, kind: str, inputs: list[str], more: str = "", **types: str) -> str:
    attrs = " ".join(f"attr {{ key: '{key}' value {{ type: DT_{dtype} }} }}" for key, dtype in types.items())
    return f"node {{ name: '{name}' op: '{kind}' input: {inputs} {attrs} {more} }}\n"


class MachinesTest(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    @unittest.skipUnless(platform.machine() == "x86_64", "emulates older x86 processors")
    def test_sse4_and_avx2(self) -> None:
        for processor, widest, absent in (("Nehalem", "xmm", "ymm"), ("Haswell", "ymm", "zmm")):
            with self.subTest(processor):
                dump = self.scratch / processor
                check = ["qemu-x86_64", "-cpu", processor, FRIT, "check", "--cache_dir=", f"--dump_dir={dump}"]
                run(*check, MODELS / "encoder", "--shape", "tokens=19,32")
                run(*check, MODELS / "regression", "--signature=train", "--shape", "x=37,3", "--shape", "y=37")
                assembly = "".join(file.read_text() for file in dump.rglob("*.s"))
                self.assertIn(widest, assembly)
                self.assertNotIn(absent, assembly)

    @unittest.skipIf(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") < 6 << 30, "needs 2 GiB to spare")
    def test_tensor_of_over_two_billion_elements(self) -> None:
        graph = self.scratch / "graph.pbtxt"
        graph.write_text(
            constant("seven", "UINT8", [1], [7])
            + constant("padding", "INT64", [1, 2], [ELEMENTS - 3, 2])
            + constant("places", "INT64", [3], [0, ELEMENTS - 3, ELEMENTS - 1])
            + constant("axis", "INT32", [], [0])
            + op("large", "Pad", ["seven", "padding"], T="UINT8", Tpaddings="INT64")
            # Left unclustered, so that one kernel writes all of it and others read it.
            + op("stored", "Snapshot", ["large"], T="UINT8")
            + op("picked", "GatherV2", ["stored", "places", "axis"], Tparams="UINT8", Tindices="INT64", Taxis="INT32")
            + op("wide", "Cast", ["stored"], SrcT="UINT8", DstT="INT32")
            + op("total", "Sum", ["wide", "axis"], T="INT32")
        )
        flags = ["--fetch=picked", "--fetch=total", "--cluster_exclude_ops=Snapshot", "--cache_dir="]
        lines = run(FRIT, "run", graph, *flags).stdout.splitlines()
        self.assertEqual(lines[:2], ["picked: uint8[3] 0 7 0", "total: int32[] 7"])
