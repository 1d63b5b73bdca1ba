"""Small graphs for the tests of the Python package."""

import tempfile
from pathlib import Path

import frit

EXAMPLES = Path(__file__).parents[2] / "examples"
MODELS = EXAMPLES / "models"


def node(name: str, op: str, *inputs: str, **attrs: str) -> str:
    fields = [f'input: "{source}"' for source in inputs]
    fields += [f'attr {{ key: "{key}" value {{ {value} }} }}' for key, value in attrs.items()]
    return f'node {{ name: "{name}" op: "{op}" {" ".join(fields)} }}\n'


def session(*nodes: str, flags: str = "") -> frit.Session:
    with tempfile.NamedTemporaryFile("w", suffix=".pbtxt") as file:
        file.write("".join(nodes))
        file.flush()
        return frit.Session(file.name, f"--cache_dir= {flags}")


def unary(op: str, dtype: str) -> frit.Call:
    """y = op(x), for one of TensorFlow's types such as DT_FLOAT."""
    graph = session(node("x", "Placeholder", dtype=f"type: {dtype}"), node("y", op, "x", T=f"type: {dtype}"))
    return graph.prepare("x", "y")


def queue() -> frit.Session:
    """Fetching "take" waits until "put" has been run with "x"."""
    types = "list { type: DT_FLOAT }"
    return session(
        node("x", "Placeholder", dtype="type: DT_FLOAT"),
        node("queue", "FIFOQueueV2", component_types=types),
        node("put", "QueueEnqueueV2", "queue", "x", Tcomponents=types),
        node("take", "QueueDequeueV2", "queue", component_types=types),
    )
