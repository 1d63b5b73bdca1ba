"""Converts a SavedModel for ONNX Runtime and OpenVINO: to_onnx.py SAVED_MODEL OUTPUT.

A model that updates variables has no such form, which an empty OUTPUT records.
"""

import runpy
import sys
from pathlib import Path

from tensorflow.core.protobuf.saved_model_pb2 import SavedModel


def updates_variables(model: Path) -> bool:
    graph = SavedModel.FromString((model / "saved_model.pb").read_bytes()).meta_graphs[0].graph_def
    # Every SavedModel assigns its variables in the function that restores them.
    functions = [function for function in graph.library.function if "_traced_restore" not in function.signature.name]
    writes = ("Assign", "ResourceApply", "ResourceScatter", "ResourceSparseApply")
    return any(node.op.startswith(writes) for function in functions for node in function.node_def)


if __name__ == "__main__":
    _, model, output = sys.argv
    if updates_variables(Path(model)):
        Path(output).write_bytes(b"")
    else:
        sys.argv[1:] = ["--saved-model", model, "--output", output, "--opset", "18"]
        runpy.run_module("tf2onnx.convert", run_name="__main__")
