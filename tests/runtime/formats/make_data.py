"""Writes the files in data/ with NumPy and TensorFlow, whose readers and writers we must match."""

import pathlib
import shutil
import zipfile
from typing import Any

import numpy as np
import tensorflow as tf

DATA = pathlib.Path(__file__).parent / "data"


def write_arrays() -> None:
    matrix = np.arange(6, dtype=np.float32).reshape(2, 3)
    arrays: dict[str, Any] = {
        "plain": matrix,
        "fortran": np.asfortranarray(np.arange(12, dtype=np.int16).reshape(2, 3, 2)),
        "big_endian": matrix.astype(">f8"),
        "big_endian_complex": np.array([1 + 2j], dtype=">c8"),
        "scope/x:0": np.array(True),
        "empty": np.zeros((0, 3), np.int64),
        "bytes": np.array([b"a", b"", b"xyz"]),
        "unicode": np.array(["é", "€😀"]),
    }
    np.savez_compressed(DATA / "compressed.npz", allow_pickle=False, **arrays)
    np.savez_compressed(DATA / "zeros.npz", y=np.zeros(1 << 16, np.float32))
    np.savez(DATA / "objects.npz", x=np.array([b"a", None], dtype=object))
    with zipfile.ZipFile(DATA / "zip64.npz", "w") as archive:
        with archive.open("plain.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array(member, matrix, version=(2, 0))


def write_checkpoint() -> None:
    grid = np.arange(12, dtype=np.int32).reshape(3, 4)
    entries = [
        ("bool", "", np.array([True, False])),
        ("bfloat16", "", tf.constant([1.5], tf.bfloat16)),
        ("matrix", "", grid.astype(np.float32)),
        ("partial", "300 200,2", np.array([7, 8], np.int64)),
        ("sliced", "3 4 0,2:-", grid[:2]),
        ("sliced", "3 4 2,1:0,1", grid[2:, :1]),
        ("sliced", "3 4 2,1:1,3", grid[2:, 1:]),
        ("strings", "", tf.constant(["one", "", "three"])),
    ]
    names, slices, tensors = (list(column) for column in zip(*entries, strict=True))
    tf.raw_ops.SaveV2(
        prefix=str(DATA / "checkpoint"),
        tensor_names=names,
        shape_and_slices=slices,
        tensors=tensors,
    )


if __name__ == "__main__":
    shutil.rmtree(DATA, ignore_errors=True)
    DATA.mkdir()
    write_arrays()
    write_checkpoint()
