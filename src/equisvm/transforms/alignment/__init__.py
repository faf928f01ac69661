"""Find the member of a set that takes one example closest to another."""

from equisvm.transforms.alignment.aligner import align, residuals

__all__ = ["align", "residuals"]
