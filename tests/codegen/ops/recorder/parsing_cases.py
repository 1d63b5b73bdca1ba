"""Host ops that parse examples, CSV lines and tensors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from cases import Case, bad, data, f32, i32, i64, strings


def example(**features: Any) -> bytes:
    """Each feature is an array, or None for one that holds no list."""
    message = tf.train.Example()
    for name, values in features.items():
        feature = message.features.feature[name]
        if values is not None:
            kind = {"f": feature.float_list, "i": feature.int64_list, "O": feature.bytes_list}[values.dtype.kind]
            kind.SetInParent()
            kind.value.extend(values.tolist())
    return bytes(message.SerializeToString(deterministic=True))


def examples() -> Iterator[Case]:
    first = example(pair=f32([1, 2]), ids=i64([5, -6, 7, 8]), tags=i64([3]), words=strings([b"a", b"b"]))
    batch = strings([first, example(pair=None, ids=i64([])), example(ids=i64([1, 2]), words=strings([b""]))])
    none = strings([])
    defaults = [f32([8, 9]), i64(-1)]
    common: dict[str, Any] = {"sparse_types": [object], "dense_shapes": [[2], [None, 2]]}
    ragged: dict[str, Any] = {"ragged_value_types": [np.int64], "ragged_split_types": [np.int32]}
    keys = strings(["words"]), strings(["pair", "ids"]), strings(["tags"])
    for serialized in (batch, batch[:0], strings(first), strings(b""), strings(first + example(pair=f32([3, 4])))):
        yield Case("ParseExampleV2", serialized, none, *keys, defaults, num_sparse=1, **common, **ragged)
    for wrong in (b"\x07", example(pair=f32([1])), example(pair=i64([1, 2])), example(ids=i64([1]))):
        yield bad("ParseExampleV2", strings([wrong]), none, *keys, defaults, num_sparse=1, **common, **ragged)
    listed = [strings("words")], [strings("pair"), strings("ids")]
    yield Case("ParseExample", batch, none, *listed, defaults, **common)
    yield bad("ParseExample", batch, none, *listed, [f32([]), i64(0)], **common)
    named: dict[str, Any] = {"sparse_keys": ["words"], "dense_keys": ["pair", "ids"]}
    yield Case("ParseSingleExample", strings(first), defaults, num_sparse=1, **named, **common)


def cases() -> Iterator[Case]:
    yield from examples()
    defaults = [i32([7]), strings(["?"]), f32([0.5])]
    yield Case("DecodeCSV", strings(['1,"a,""b""",2.5', ",,", "NA,x, 3"]), defaults, na_value="NA")
    yield Case(
        "DecodeCSV", strings('1;2;"a;3;4'), defaults, field_delim=";", use_quote_delim=False, select_cols=[0, 2, 3]
    )
    for line in ("1,2", "x,a,1", '1,"a,1', '1,a"b,1'):
        yield bad("DecodeCSV", strings([line]), defaults)
    yield bad("DecodeCSV", strings([",1"]), [i32([]), i32([])])
    serialized = strings(tf.io.serialize_tensor(data(2, 3)).numpy())
    yield Case("ParseTensor", serialized, out_type=np.float32)
    yield bad("ParseTensor", serialized, out_type=np.int32)
