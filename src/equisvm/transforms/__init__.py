"""Sets of transformations: how a symmetry is stated to a learner."""

from equisvm.transforms.base import TransformSet
from equisvm.transforms.builders import brightnesses, contrasts, mirrors, rotations, scalings, shifts
from equisvm.transforms.of_functions import from_functions
from equisvm.transforms.of_groups import from_group

__all__ = [
    "TransformSet",
    "brightnesses",
    "contrasts",
    "from_functions",
    "from_group",
    "mirrors",
    "rotations",
    "scalings",
    "shifts",
]
