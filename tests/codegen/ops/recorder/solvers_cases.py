"""Host ops that invert, factor and solve matrices."""

from collections.abc import Iterator

import numpy as np
from cases import Case, bad, data, f32


def cases() -> Iterator[Case]:
    for dtype in (np.float32, np.float64):
        matrices = data(2, 3, 3, dtype=dtype) + np.diag(np.array([6, -7, 8], dtype))[::-1] + 3 * np.eye(3, dtype=dtype)
        sides = data(2, 3, 2, dtype=dtype)
        for adjoint in (False, True):
            yield Case("MatrixInverse", matrices, adjoint=adjoint, scale=1)
            yield Case("MatrixSolve", matrices, sides, adjoint=adjoint, scale=1)
            for lower in (False, True):
                yield Case("MatrixTriangularSolve", matrices, sides[0], adjoint=adjoint, lower=lower, scale=4)
        yield Case("Cholesky", matrices @ matrices.transpose(0, 2, 1), scale=8)
        # TensorFlow takes the exponential of a sum of logarithms, which magnifies their rounding.
        yield Case("MatrixDeterminant", matrices, ulps=16)
        yield Case("LogMatrixDeterminant", matrices)
        exchanged = (data(7, 7, dtype=dtype) + 12 * np.eye(7, dtype=dtype))[[3, 0, 6, 1, 5, 2, 4]]
        yield Case("MatrixSolve", exchanged, data(7, 20, dtype=dtype), scale=2)
        yield Case("Cholesky", exchanged @ exchanged.T, scale=16)
    singular = f32([[1, 2], [2, 4]])
    for op in ("MatrixDeterminant", "LogMatrixDeterminant", "Cholesky"):
        yield Case(op, singular)
        yield Case(op, data(2, 0, 0))
    yield bad("MatrixInverse", singular)
    for rank_one in (np.ones((3, 3), np.float32), f32([[0, 1, 2], [0, 2, 4], [0, 4, 8]])):
        yield bad("MatrixInverse", rank_one)
        yield bad("MatrixSolve", rank_one, data(3, 1))
    yield bad("MatrixInverse", data(2, 3))
    yield bad("MatrixSolve", singular, data(3, 1))
    yield Case("MatrixTriangularSolve", f32([[1, 0], [1, 0]]), f32([[1], [3]]))
