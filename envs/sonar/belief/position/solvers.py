"""Linear least squares, for the rows of a Jacobian that has a few terms in each."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import splu

from ....common.kernels import hot_kernel

Vector = NDArray[np.float64]

TERMS = 5
"""The most unknowns in a row."""
DAMPING = 1e-2
"""It holds an unknown that nothing else does."""


class Rows(NamedTuple):
    """Measurements, linearised and weighted. A term that is not needed has a slope of 0."""

    columns: NDArray[np.int32]
    slopes: Vector
    errors: Vector


class Root(NamedTuple):
    """The Cholesky factor of the normal equations, and the first column in use of each row."""

    lower: Vector
    starts: NDArray[np.int64]


def solve_large(rows: Rows, size: int) -> Vector:
    """The `size` unknowns that best explain the errors, by SuperLU."""
    starts = np.arange(0, rows.slopes.size + 1, TERMS, dtype=np.int32)
    parts = rows.slopes.ravel(), rows.columns.ravel(), starts
    jacobian = sparse.csr_array(parts, (len(rows.errors), size))
    normal = jacobian.T @ jacobian + DAMPING * sparse.eye_array(size, format="csc")
    solver = splu(normal, "MMD_AT_PLUS_A", 0.0, 1, 1, options={"SymmetricMode": True})
    return solver.solve(jacobian.T @ rows.errors)


@hot_kernel
def solve_small(rows: Rows, root: Root, solution: Vector) -> None:
    """The same for the last few steps, into zeroed arrays.

    This runs every step. LAPACK would wake its threads for it, which on a busy machine takes
    twenty times as long as the solve.
    """
    (lower, starts), size = root, len(solution)
    for index in range(size):
        lower[index, index], starts[index] = DAMPING, index
    for row in range(len(rows.errors)):
        for term in range(TERMS):
            column, slope = rows.columns[row, term], rows.slopes[row, term]
            solution[column] += slope * rows.errors[row]
            for other in range(TERMS if slope else 0):
                second = rows.columns[row, other]
                if second <= column and rows.slopes[row, other]:
                    lower[column, second] += slope * rows.slopes[row, other]
                    starts[column] = min(starts[column], second)
    for row in range(size):
        for column in range(starts[row], row + 1):
            rest = lower[row, column]
            for at in range(max(starts[row], starts[column]), column):
                rest -= lower[row, np.uintp(at)] * lower[column, np.uintp(at)]
            is_pivot = column == row
            lower[row, column] = (
                math.sqrt(max(rest, DAMPING)) if is_pivot else rest / lower[column, column]
            )
    _substitute(root, solution, 0)
    for row in range(size - 1, -1, -1):
        solution[row] /= lower[row, row]
        for at in range(starts[row], row):
            solution[at] -= lower[row, at] * solution[row]


@hot_kernel
def leverage(rows: Rows, row: int, root: Root, room: Vector) -> float:
    """How far a row decides its own fit, from 0 to 1. `room` is overwritten."""
    first = len(room)
    for at in range(len(room)):
        room[at] = 0.0
    for term in range(TERMS):
        room[rows.columns[row, term]] += rows.slopes[row, term]
        first = min(first, rows.columns[row, term]) if rows.slopes[row, term] else first
    return _substitute(root, room, first)


@hot_kernel
def _substitute(root: Root, vector: Vector, first: int) -> float:
    """Divide by the root a vector that is 0 before `first`. Returns its squared length."""
    total = 0.0
    for row in range(first, len(vector)):
        rest = vector[row]
        for at in range(max(root.starts[row], first), row):
            rest -= root.lower[row, np.uintp(at)] * vector[np.uintp(at)]
        vector[row] = rest / root.lower[row, row]
        total += vector[row] ** 2
    return total
