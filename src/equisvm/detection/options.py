"""What a user may choose for training. A model remembers it."""

from dataclasses import dataclass
from numbers import Integral

from equisvm.errors import EquisvmError
from equisvm.images.scale import ObjectSize, parse_pixel_size

METHODS = ("auto", "template", "heatmap", "both")
NO_OUTLINES = (
    "--outlines needs objects that are labelled with polygons or masks, and these labels are boxes or "
    "points. Draw around a few dozen objects, or leave out --outlines."
)
_WIDEST_SCALING = 8.0


@dataclass(frozen=True)
class Options:
    """The keywords of `Detector`, checked."""

    classes: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    scan_only: bool = False
    oriented: bool = False
    backbone: str | None = None
    partly_labelled: bool = False
    object_size: float | str | None = None
    max_rotation: float = 180.0
    mirror: bool = True
    scale_range: tuple[float, float] | None = None
    bands: tuple[int | str, ...] | None = None
    seed: int = 0
    method: str = "auto"
    outlines: bool = False
    pixel_size: str | None = None
    keep_examples: bool = False
    fully_labelled: bool = False

    def __post_init__(self) -> None:
        ObjectSize.parse(self.object_size)
        parse_pixel_size(self.pixel_size)
        if self.scan_only and (self.oriented or self.backbone):
            other = "--oriented" if self.oriented else "--backbone"
            raise EquisvmError(f"{other} needs the stage that --scan-only leaves out. Choose one of the two.")
        if self.partly_labelled and self.fully_labelled:
            raise EquisvmError("--partly-labelled and --fully-labelled contradict each other. Choose one.")
        if self.method not in METHODS:
            raise EquisvmError(f"--method is one of {', '.join(METHODS)}, not '{self.method}'.")
        if self.scan_only and self.method in ("heatmap", "both"):
            raise EquisvmError(
                f"--scan-only is a stage of the templates, not of --method {self.method}. Choose one."
            )
        if both := sorted(set(self.classes) & set(self.ignore)):
            raise EquisvmError(f"'{both[0]}' is both a class to find and a class to ignore. Choose one.")
        if not 0 <= self.max_rotation <= 180:
            raise EquisvmError(
                f"--max-rotation is degrees either way, from 0 to 180, not {self.max_rotation:g}."
            )
        if self.scale_range is not None and not _is_scale_range(self.scale_range):
            raise EquisvmError(
                "--scale-range is two factors of the labelled size, the lower first, between "
                f"{1 / _WIDEST_SCALING:g} and {_WIDEST_SCALING:g}, as in 0.5 2."
            )
        if not isinstance(self.seed, Integral) or not 0 <= int(self.seed) < 2**32:
            raise EquisvmError(f"--seed is a whole number from 0 to {2**32 - 1}, not {self.seed}.")


def _is_scale_range(factors: tuple[float, float]) -> bool:
    return len(factors) == 2 and 1 / _WIDEST_SCALING <= factors[0] <= factors[1] <= _WIDEST_SCALING
