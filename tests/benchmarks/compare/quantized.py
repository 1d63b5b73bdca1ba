"""Prints what `frit check` says of each mode of --quantize, on a trained model and on the exported ones."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import tables
import tensorflow as tf
from transformers import AutoTokenizer, TFAutoModelForMaskedLM

TRAINED = "distilbert/distilbert-base-uncased"
EXPORTED = [
    ("vision_transformer", "dynamic8"),
    ("efficientnet_v2", "static8"),
    ("decoder_step", "weights8"),
    ("decoder_step", "weights4"),
]


def export_trained(directory: Path) -> None:
    """The model predicts each token of the start of the project's licence."""
    text = (Path(__file__).resolve().parents[3] / "LICENSE").read_text()
    tokens = np.array(AutoTokenizer.from_pretrained(TRAINED)(text, truncation=True).input_ids, np.int32).reshape(4, -1)
    model = TFAutoModelForMaskedLM.from_pretrained(TRAINED)
    root = tf.Module()
    root.state = model.variables
    predict = tf.function(lambda tokens: {"logits": model(tokens).logits})
    signature = predict.get_concrete_function(tf.TensorSpec(tokens.shape, tf.int32, "tokens"))
    tf.saved_model.save(root, directory / "saved_model", signature)
    np.savez(directory / "inputs.npz", tokens=tokens)


def measure(frit: Path, model: Path, mode: str, scratch: Path) -> list[str]:
    arguments = [str(model / "saved_model"), "--inputs", str(model / "inputs.npz"), "--cache_dir="]
    if mode == "static8":
        subprocess.run([frit, "calibrate", *arguments, "-o", scratch / "ranges.json"], check=True, capture_output=True)
        arguments.append(f"--calibration={scratch / 'ranges.json'}")
    found = json.loads(subprocess.check_output([frit, "check", *arguments, f"--quantize={mode}", "--json"]))
    worst = max(found["outputs"].values(), key=lambda output: output["error"])
    return [
        model.name,
        mode,
        f"{found['float_median_ms'] / found['median_ms']:.2f}",
        f"{found['bytes'] / found['float_bytes']:.0%}",
        f"{worst['error']:.3f}",
        f"{worst['top1_agreement']:.1%}" if model.parent == scratch else "-",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, metavar="DIR", help="what models/export.py wrote")
    parser.add_argument("--frit", type=Path, default=Path("build/bin/frit"), help="default: %(default)s")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        export_trained(scratch / "distilbert")
        cases = [(scratch / "distilbert", "dynamic8"), *((args.models / model, mode) for model, mode in EXPORTED)]
        rows = [measure(args.frit, model, mode, scratch) for model, mode in cases]
    print(tables.markdown(["Model", "Mode", "Times as fast", "Size of weights", "Error", "Same top answer"], rows))


if __name__ == "__main__":
    main()
