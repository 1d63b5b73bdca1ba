"""Long rows for top-k, XLA's slices, and neighbouring floats."""

from collections.abc import Iterator

import numpy as np
from cases import INF, NAN, Case, bad, data, i32, i64


def cases() -> Iterator[Case]:
    for k in (2, 9, 17):
        yield Case("TopKV2", data(2, 301), i32(k))
    yield Case("TopKV2", data(1100, dtype=np.int32), i32(3))
    yield Case("TopKV2", np.where(np.arange(299) == 298, 0, -INF).astype(np.float32), i32(4))

    for starts in (i32([1, 2]), i64([-3, 9]), i32([2, 0])):
        yield Case("XlaDynamicSlice", data(4, 5), starts, np.array([2, 3], starts.dtype))
        yield Case("XlaDynamicUpdateSlice", data(4, 5, dtype=np.int32), data(2, 3, dtype=np.int32), starts)
    yield bad("XlaDynamicSlice", data(4, 5), i32([1]), i32([2, 3]))
    yield bad("XlaDynamicSlice", data(4, 5), i32([1, 0]), i32([5, 3]))
    yield bad("XlaDynamicUpdateSlice", data(4, 5), data(2, 6), i32([0, 0]))

    for dtype in (np.float32, np.float64):
        edges = np.array([0.0, -0.0, 1, -1, 2.5, np.finfo(dtype).max, INF, -INF, NAN], dtype)
        yield Case("NextAfter", edges[2:, None], edges, ulps=0)
        yield Case("NextAfter", edges[:2, None], edges, ulps=0)
