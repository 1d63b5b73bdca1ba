"""The plugin declares PjRt's and XLA's interfaces itself. Here a compiler compares them with the real headers."""

import os
import re
import subprocess
import unittest
from collections.abc import Iterator
from pathlib import Path

import jax

ROOT = Path(__file__).parents[2]
PLUGIN = ROOT / "jit/jax"


def fields(header: str) -> Iterator[tuple[str, str]]:
    for struct, body in re.findall(
        r"^struct (\w+)(?: : Sized)? \{(.*?)\};", (PLUGIN / header).read_text(), re.M | re.S
    ):
        for declaration in body.split(";")[:-1]:
            name = re.search(r"\(\*(\w+)\)\(|(\w+)$", declaration.strip())
            assert name
            yield struct, name[1] or name[2]


def same_offset(ours: str, theirs: str, field: str) -> str:
    return f"static_assert(offsetof({ours}, {field}) == offsetof({theirs}, {field}));\n"


class AbiTest(unittest.TestCase):
    def compile(self, include: str, source: str) -> None:
        self.assertGreater(source.count("static_assert"), 30)
        options = "-std=c++20", "-fsyntax-only", "-w", f"-I{ROOT}", f"-I{include}", "-xc++", "-"
        done = subprocess.run(["g++", *options], input=source, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr[:4000])

    def test_pjrt(self) -> None:
        source = '#include "xla/pjrt/c/pjrt_c_api.h"\n#include "jit/jax/pjrt_abi.h"\nusing namespace frit::jax::pjrt;\n'
        for struct, field in fields("pjrt_abi.h"):
            if struct not in ("Text", "List", "Sized", "Question", "Order") and field != "slots":
                source += same_offset(struct, f"PJRT_{struct}", field)
        source += """
            #define SAME_SLOT(name) \\
              static_assert(offsetof(Api, slots) + 8 * size_t(Slot::name) == offsetof(PJRT_Api, PJRT_##name));
            FRIT_PJRT_SLOTS(SAME_SLOT)
            static_assert(sizeof(Api) == PJRT_Api_STRUCT_SIZE && PJRT_API_MINOR == 115);
            static_assert(kInt64ListValue == PJRT_NamedValue_kInt64List && PJRT_Buffer_Type_C128 == 15);
        """
        self.compile(os.environ["FRIT_TENSORFLOW_INCLUDE"], source)

    def test_foreign_function_interface(self) -> None:
        source = '#include "xla/ffi/api/c_api.h"\n#include "jit/jax/ffi_abi.h"\nusing namespace frit::jax::ffi;\n'
        for struct, field in fields("ffi_abi.h"):
            theirs = (
                "decltype(XLA_FFI_Metadata_Extension::extension_base)" if struct == "Extension" else f"XLA_FFI_{struct}"
            )
            source += same_offset(struct, theirs, field)
        source += (
            "static_assert(kMetadataExtension == XLA_FFI_Extension_Metadata && kStringAttr == XLA_FFI_AttrType_STRING);"
        )
        self.compile(jax.ffi.include_dir(), source)
