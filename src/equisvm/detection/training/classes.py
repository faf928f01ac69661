"""Which classes are learned."""

from collections import Counter

from equisvm.detection.labelled import LabelledSet
from equisvm.detection.options import Options
from equisvm.errors import EquisvmError


def choose_classes(data: LabelledSet, options: Options, notes: list[str]) -> list[str]:
    """Those that were asked for, or else all that have examples and are not ignored."""
    data.check_known(options.classes + options.ignore)
    shapes = Counter(mark.label for image in data.images for mark in image.annotations if not mark.ignore)
    points = Counter(mark.label for image in data.images for mark in image.points if not mark.ignore)
    wanted = list(dict.fromkeys(options.classes)) or [c for c in data.classes if c not in options.ignore]
    has_size = options.object_size is not None
    chosen = [name for name in wanted if shapes[name] or (has_size and points[name])]
    if lacking := [name for name in wanted if name not in chosen and (options.classes or not chosen)]:
        raise EquisvmError(_why_no_examples(lacking, points))
    if not chosen:
        raise EquisvmError("there is nothing to learn: the data has no labelled object that is not ignored.")
    n_points = sum(points[name] for name in wanted)
    if n_points and not has_size:
        notes.append(f"skipped points ({n_points}). Give --object-size to learn from them.")
    if has_size and not n_points:
        notes.append("--object-size is not used: it sizes point labels, and there are none.")
    return chosen


def _why_no_examples(names: list[str], points: Counter[str]) -> str:
    for name in names:
        if points[name]:
            return f"'{name}' is labelled with points only. Say how long one object is with --object-size."
    listed = ", ".join(f"'{name}'" for name in names)
    return f"there is nothing to learn: no training image has a labelled object of {listed}."
