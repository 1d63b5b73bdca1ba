"""The reference's commands run, its snippets compile, and all links lead somewhere. tests/guide follows the guide."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path

from program import FRIT, MODELS, run

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
STAND_INS = {
    "MODEL": "examples/models/encoder",
    "F.npz": "examples/models/encoder/inputs.npz",
    "--device=gpu:1": "--device=gpu",
}
# These need a framework, a server, keys, a graph of the reader's own or a place outside the scratch directory.
NOT_RUN = re.compile(r"://|\b(serve|doctor|compare)\b|--remote|_key|token_file|[ =][/~$]|graph\.pb")

# What the snippets leave to their reader.
SURROUNDINGS = """
#include <cstdio>
#include <frit/frit.hpp>
extern frit::Tensor x, labels;
extern frit::Call call;
extern std::vector<frit::Tensor> inputs;
"""


def blocks(page: Path, *languages: str) -> list[str]:
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [text for language, text in found if language in languages]


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def commands(page: Path) -> Iterator[tuple[str, ...]]:
    """The arguments of each call of the program."""
    for block in blocks(page, "sh", "console"):
        for line in block.replace("\\\n", " ").splitlines():
            if match := re.match(r"(?:\$ )?(?:build/bin/)?frit ([^&|>]*)", line):
                yield tuple(shlex.split(match[1], comments=True))


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class DocsTest(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_commands_run(self) -> None:
        environment = {**os.environ, "XDG_CACHE_HOME": str(self.scratch / "cache")}
        count = 0
        for page in (page for page in PAGES if page.parent.name != "guide"):
            directory = self.scratch / page.name
            shutil.copytree(MODELS, directory / "examples" / "models")
            for words in dict.fromkeys(commands(page)):
                with self.subTest(page=page.name, command=shlex.join(words)):
                    if NOT_RUN.search(" ".join(words)):
                        usage = run(FRIT, *words[: 2 if words[0] == "cache" else 1], "--help").stdout
                        for option in re.findall(r"(?<!\S)--\w+", " ".join(words)):
                            self.assertIn(option, usage)
                        continue
                    command = [FRIT, *(STAND_INS.get(word, word) for word in words)]
                    if words[0] == "bench":
                        command += ["--seconds=0.01"]
                    done = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
                    self.assertEqual(done.returncode, 0, done.stderr)
                    count += 1
        self.assertGreater(count, 2)

    def test_snippets_compile(self) -> None:
        snippets = blocks(ROOT / "docs/reference/api.md", "cpp")
        self.assertGreater(len(snippets), 2)
        bodies = [re.sub(r"^#include.*", "", snippet, flags=re.MULTILINE) for snippet in snippets]
        source = self.scratch / "snippets.cc"
        source.write_text(SURROUNDINGS + "".join(f"void Snippet{i}() {{\n{body}}}\n" for i, body in enumerate(bodies)))
        run("g++", "-std=c++20", "-fsyntax-only", f"-I{ROOT}/jit/api/include", source)

    def test_make_targets_exist(self) -> None:
        targets = set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE))
        for page in PAGES:
            named = re.findall(r"`make ([a-z-]+)", prose(page))
            named += re.findall(r"\bmake ([a-z-]+)", "".join(blocks(page, "sh")))
            self.assertLessEqual(set(named), targets, page.name)

    def test_the_readme_lists_every_page(self) -> None:
        listed = set(re.findall(r"\]\((docs/[^)#]+\.md)", (ROOT / "README.md").read_text()))
        self.assertEqual(listed, {str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md")})

    def test_links_lead_somewhere(self) -> None:
        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))
