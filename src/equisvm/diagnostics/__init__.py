"""Checks of a supposed symmetry against your own data and models."""

from equisvm.diagnostics.equivariance import ErrorReport, equivariance_error, invariance_error
from equisvm.diagnostics.matching import Match, find_element
from equisvm.diagnostics.nuisance import NuisanceReport, nuisance_test

__all__ = [
    "ErrorReport",
    "Match",
    "NuisanceReport",
    "equivariance_error",
    "find_element",
    "invariance_error",
    "nuisance_test",
]
