"""The page of `frit explain --html`, in a real browser. Screenshots go to FRIT_SCREENSHOTS, if that is set."""

import os
import random
import tempfile
import unittest
from pathlib import Path

from browser import Browser
from program import FRIT, MODELS, node, run


class PageTest(unittest.TestCase):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)

    def tearDown(self) -> None:
        if directory := os.environ.get("FRIT_SCREENSHOTS"):
            self.browser.screenshot(Path(directory, f"{self._testMethodName}.png"))
        self.assertEqual(self.browser.heard("Runtime.exceptionThrown", "Log.entryAdded"), [])
        requests = [event["request"]["url"] for event in self.browser.heard("Network.requestWillBeSent")]
        self.assertEqual(requests, [(self.scratch / "page.html").as_uri()])

    def explain(self, model: Path | list[str], *options: str) -> None:
        if isinstance(model, list):
            (self.scratch / "graph.pbtxt").write_text("".join(model))
            model = self.scratch / "graph.pbtxt"
        run(FRIT, "explain", model, "--html", self.scratch / "page.html", *options)
        self.browser.open(self.scratch / "page.html")

    def assert_in_view(self, selector: str) -> None:
        (canvas,) = self.browser.boxes("#canvas")
        for box in self.browser.boxes(selector):
            self.assertTrue(canvas["left"] <= box["left"] < box["right"] <= canvas["right"], box)
            self.assertTrue(canvas["top"] <= box["top"] < box["bottom"] <= canvas["bottom"], box)

    def test_clusters_reasons_and_kernels_lead_to_each_other(self) -> None:
        self.explain(MODELS / "encoder", "--shape=tokens=128,32", "--cluster_exclude_ops=Softmax")
        page = self.browser
        self.assertEqual(page.texts("#canvas .cluster > text"), ["cluster_0", "cluster_1"])
        self.assert_in_view(".node rect")

        page.search("softmax")
        page.click(".node.outside.chosen rect")
        self.assertRegex(page.texts("#details p")[0], "Softmax, outside clusters: .*exclude")

        page.search("dot")
        page.click("#index .kernel-row")
        self.assertRegex(page.texts("#details p")[1], r"ms a step .* GFLOP/s")
        self.assertIn("store", page.texts("#details pre")[0])
        self.assertIn("MatMul", "".join(page.texts(".node.chosen")))

    def test_five_thousand_nodes_can_be_surveyed_and_searched(self) -> None:
        choose = random.Random(1).randrange
        nodes = [node("n0", "Placeholder", attr="dtype")]
        for i in range(1, 5000):
            last, earlier = f"n{i - 1}", f"n{i - 1 - choose(min(i, 4))}"
            nodes.append(node(f"n{i}", "Cos", last) if i % 400 == 0 else node(f"n{i}", "AddV2", last, earlier))
        self.explain(nodes, "--fetch=n4999", "--cluster_exclude_ops=Cos", "--no_run")
        page = self.browser
        corners = {(box["x"], box["y"]) for box in page.boxes(".node rect")}
        self.assertGreaterEqual(len(corners), 5000)
        self.assert_in_view(".cluster > rect")

        page.search("AddV2")
        self.assertLess(len(page.texts("#index .row")), 100)
        page.search("n4321 ")
        page.click("#index .node-row")
        self.assertEqual(page.texts("#details h1"), ["n4321"])
        self.assert_in_view(".node.chosen rect")
        self.assertGreater(page.boxes(".node.chosen rect")[0]["width"], 100)

    def test_names_stay_text(self) -> None:
        names = ["</script><script>window.ran = 1</script>", "<img src=x onerror='window.ran = 1'>", "<!--<script>"]
        names += ["__proto__", "FRIT_GRAPHS \" \\ & \u2028 é"]
        nodes = [node("not UTF-8 \udcff", "Placeholder", attr="dtype")]
        for name, source in zip(names, ["not UTF-8 \udcff", *names], strict=False):
            nodes.append(node(name, "Tanh", source))
        self.explain(nodes, f"--fetch={names[-1]}")
        for name in names:
            self.browser.search(name)
            self.browser.click("#index .node-row")
            self.assertEqual(self.browser.texts("#details h1"), [name])
        self.assertIsNone(self.browser.evaluate("window.ran"))
        self.assertEqual(self.browser.texts("img"), [])

    def test_a_report_can_be_a_page(self) -> None:
        model = MODELS / "encoder"
        run(FRIT, "run", model, "--inputs", model / "inputs.npz", f"--report={self.scratch / 'page.html'}")
        self.browser.open(self.scratch / "page.html")
        self.browser.click("#index .kernel-row")
        self.assertIn("MFLOP", self.browser.texts("#details p")[1])
