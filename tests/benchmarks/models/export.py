"""Writes models, with seeded random weights, as DIR/NAME/saved_model and DIR/NAME/inputs.npz."""

import argparse
import shutil
from pathlib import Path

import keras
import numpy as np
import science
import sequences
import tensorflow as tf
import training
import vision
from model import Model

DEFAULT_BATCHES = {
    vision.efficientnet_v2: 1,
    vision.vision_transformer: 1,
    vision.image_pipeline: 4,
    sequences.decoder_step: 1,
    sequences.gru: 8,
    science.graph_network: 4,
    science.lattice_boltzmann: 1,
    science.conjugate_gradient: 1,
    training.unet_training: 4,
    training.two_tower_training: 512,
}
BUILDERS = {build.__name__: build for build in DEFAULT_BATCHES}


def save(model: Model, directory: Path) -> None:
    specs = {key: tf.TensorSpec(array.shape, array.dtype, key) for key, array in model.inputs.items()}
    root = tf.Module()
    root.state = model.variables
    signature = tf.function(model.step, autograph=False).get_concrete_function(**specs)
    shutil.rmtree(directory, ignore_errors=True)  # With any conversion of the old model.
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(root, directory / "saved_model", signature, options)
    np.savez(directory / "inputs.npz", allow_pickle=False, **model.inputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, metavar="DIR")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {', '.join(BUILDERS)}")
    parser.add_argument("--batch", type=int, metavar="N", help="instead of each model's own; writes DIR/NAME_bN")
    args = parser.parse_intermixed_args()
    if unknown := [name for name in args.names if name not in BUILDERS]:
        parser.error(f"there is no model {unknown[0]!r}; the models are {', '.join(BUILDERS)}")
    if args.batch is not None and args.batch < 1:
        parser.error("--batch must be positive")
    for name in args.names or BUILDERS:
        build = BUILDERS[name]
        directory = args.directory / (f"{name}_b{args.batch}" if args.batch else name)
        keras.utils.set_random_seed(0)
        save(build(args.batch or DEFAULT_BATCHES[build]), directory)
        print(f"Wrote {directory}", flush=True)


if __name__ == "__main__":
    main()
