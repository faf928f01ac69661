"""Notice a classifier that has collapsed towards w = 0."""

import warnings

import numpy as np

from equisvm.errors import EquisvmWarning
from equisvm.solver import Solution

# A collapsed model gains less than a tenth over the best constant. So does one whose C is merely small,
# but that one has its selected copies on the right side, where a collapsed one has about half of them.
_NO_GAIN = 0.9
_MANY_WRONG = 1 / 3
_LITTLE_GAIN, _SLIM = 0.7, 1 / 3


class CollapseWarning(UserWarning):
    """The copies of different classes overlap, and the model is hardly better than a constant."""


def warn_if_collapsed(solution: Solution, class_costs: np.ndarray, moves_labels: bool) -> None:
    """`class_costs` is what the examples of each class add to the objective at w = 0."""
    constant = class_costs.sum()
    if not moves_labels:
        # An intercept alone can clear one class, and doubles the hinge of the others.
        constant = min(constant, 2 * (constant - class_costs.max()))
    planes = solution.support
    is_wrong = planes["violation"] >= planes["offset"] * (1 - 1e-3)
    wrong_share = planes["dual"][is_wrong].sum() / max(planes["dual"].sum(), 1e-300)
    if solution.objective >= _NO_GAIN * constant and wrong_share >= _MANY_WRONG:
        warn_of_collapse()
    elif solution.objective >= _LITTLE_GAIN * class_costs.sum() and _is_underfitted(planes):
        warnings.warn(
            "The fit is too weak: hardly an example reaches its margin. C is the cost of an example, and not "
            "of each copy as in SVC. Raise C, or leave it at its default.",
            EquisvmWarning,
            stacklevel=3,
        )


def _is_underfitted(planes: np.ndarray) -> bool:
    """Few copies near their margin, and some hardly on the right side, which a larger C would attend to."""
    leads = 1 - planes["violation"] / planes["offset"].clip(1e-9)
    return bool(np.median(leads) < 1 - _LITTLE_GAIN and leads.min() < _SLIM * np.median(leads))


def warn_of_collapse() -> None:
    warnings.warn(
        "The model has collapsed towards w = 0: the worst copies of different classes overlap, or the kernel "
        "is too weak to part them. Raise worst_fraction or C, or use a smaller range of transforms or "
        "a richer kernel.",
        CollapseWarning,
        stacklevel=4,
    )
