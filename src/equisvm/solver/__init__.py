"""The one solver: constraint generation over transformations and outputs, with one slack an example."""

from .generation import Solution, solve
from .held_rows import BinaryRows, MulticlassRows
from .problem import Problem

__all__ = ["BinaryRows", "MulticlassRows", "Problem", "Solution", "solve"]
