"""The one solver: constraint generation over transformations and outputs, with one slack an example."""

from .binary import BinaryRows
from .generation import Solution, solve
from .problem import Problem

__all__ = ["BinaryRows", "Problem", "Solution", "solve"]
