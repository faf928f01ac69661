"""The paragraph of methods. It says only what the audit has on record."""

from datetime import date
from importlib.metadata import version
from typing import Any

import numpy as np

from equisvm.counting.audits import Audit
from equisvm.counting.forecast import ODD_PLACES
from equisvm.counting.results import Counts
from equisvm.counting.wording import figure, listed, unit_name
from equisvm.errors import plural


def methods_of(audit: Audit, counts: Counts) -> str:
    parts = (
        _ground(audit, counts),
        _origin(audit),
        _plots(audit),
        _estimates(audit, counts),
        _groups(audit, counts),
    )
    return " ".join(sentence for part in parts for sentence in part)


def _ground(audit: Audit, counts: Counts) -> list[str]:
    facts, images = audit.facts, audit.survey.images
    area = counts.areas.get(counts.unit, counts.areas["px"] / 1e6)
    details = [f"{figure(area)} {unit_name(counts.unit)}{'s' * (counts.unit == 'megapixel')}"]
    details += [f"within {plural(len(audit.survey.polygons), 'polygon')}"] if audit.survey.polygons else []
    details += [f"at {facts['pixel_size']} a pixel"] if facts["pixel_size"] else []
    names = listed([image.name for image in images]) if len(images) <= 3 else "listed below"
    return [f"Objects were counted in {plural(len(images), 'image')} ({names}; {', '.join(details)})."]


def _origin(audit: Audit) -> list[str]:
    """Where the objects that the audit corrects came from."""
    survey, facts = audit.survey, audit.facts
    objects, is_scored = int(survey.is_detected.sum()), np.isfinite(survey.found.score)
    if (made := facts.get("made")) is None:
        rule = f", with scores of {survey.threshold:g} and above" * bool(is_scored.any())
        return [
            f"The count started from {plural(objects, 'object')}{rule}. How they were found is not on record."
        ]
    by_hand, model = made["by_hand"], made.get("model")
    threshold = max(survey.threshold, made.get("threshold", 0))
    if by_hand is None and not model and not is_scored.any():
        return [
            f"The count started from the {plural(objects, 'object')} in {facts['detections']}, which has no "
            "scores, and does not say whether they were marked by hand or detected."
        ]
    if by_hand and by_hand >= objects:
        return [f"All {plural(objects, 'object')} that the count started from were marked by hand."]
    detections = plural(objects - (by_hand or 0), "detection")
    start = f"The count started from {detections} with scores of {threshold:g} and above"
    if by_hand:
        sentences = [f"{start}, and {plural(by_hand, 'object')} marked by hand."]
    elif by_hand is None:
        sentences = [f"{start}. Whether any were marked by hand is not on record."]
    else:
        sentences = [f"{start}, and no objects marked by hand."]
    if model:
        sentences.append(_detector(made, model))
    elif facts["detections"]:
        sentences.append(f"They were read from {facts['detections']}, which does not name its detector.")
    return sentences + ["They were edited after that."] * bool(made.get("is_edited"))


def _detector(made: dict[str, Any], model: dict[str, Any]) -> str:
    name = " ".join(filter(None, ["the model", model["name"]]))
    return (
        f"The detections were made on {made['date']} by equisvm {made['version']} with {name} (SHA-256 "
        f"{model['sha256'][:12]}), trained on {plural(model['objects'], 'labelled object')} in "
        f"{plural(model['images'], 'image')}."
    )


def _plots(audit: Audit) -> list[str]:
    design, facts = audit.design, audit.facts
    width, height = np.median(design.boxes[:, 2:] - design.boxes[:, :2], axis=0).astype(int).tolist()
    size = f" (plot size {facts['plot_size']})" if facts["plot_size"] else ""
    when = f" on {facts['date']}" if "date" in facts else ""
    favoured = "the detections were doubtful" + " or crowded" * ("made" in facts)
    if design.predictors[..., ODD_PLACES:].any():
        favoured += ", or the ground looked unusual,"
    checked = int((~np.isnan(audit.counts)).any(axis=0).sum())
    return [
        f"For an audit, the searched area was cut into {plural(len(design.weights), 'plot')} of about "
        f"{width} × {height} pixels{size}, and an object belonged to the plot that held its centre.",
        f"Of these, {len(design.drawn):,} were drawn{when} with equisvm {facts['version']}, by systematic "
        f"sampling with unequal probabilities (random seed {', then '.join(map(str, facts['seeds']))}).",
        f"Every plot could be drawn, and those where {favoured} were more likely to be.",
        f"The objects in {plural(checked, 'plot')} were counted by eye, with the detections shown.",
    ]


def _estimates(audit: Audit, counts: Counts) -> list[str]:
    sentences = [
        "Each total is the starting count plus a regression estimate of its error, weighted by the inverse "
        f"of those probabilities (equisvm {version('equisvm')}, {date.today().isoformat()}).",
        "Its 95% interval is Student's, corrected for skewness and widened for errors that the sample may "
        "have missed.",
    ]
    for (name, total), counted in zip(counts.classes.items(), np.nansum(audit.counts, axis=1), strict=True):
        sentences.append(
            f"For {name}, the plots held {figure(counted)}, and {figure(total.detected)} was corrected to "
            f"{total.estimate:,.0f} ({figure(total.low)} to {figure(total.high)})."
        )
    if len(counts.classes) > 1:
        sentences.append(
            "A share is a class's total over that of all classes counted, with a linearised interval."
        )
    if any(total.means for total in counts.classes.values()):
        sentences.append(
            "Means of measurements are over the detections that the frame did not cut, and were not "
            "corrected by the audit."
        )
    return sentences


def _groups(audit: Audit, counts: Counts) -> list[str]:
    if not counts.differences:
        return []
    replicates = {group: len(names) for group, names in audit.survey.replicates.items()}
    groups = listed([f"{group} ({plural(count, 'replicate')})" for group, count in replicates.items()])
    sentences = [
        f"The groups were {groups}, and each was corrected by its own plots.",
        "The interval of a difference covers the audit's error and the variation between replicates "
        "(jackknife, with Satterthwaite's degrees of freedom).",
    ]
    if len(replicates) > 2:
        sentences.append(
            f"Each group was compared with {audit.survey.groups[0]}, with Bonferroni's allowance for "
            f"{len(replicates) - 1} comparisons."
        )
    if len({(each.label, each.of) for each in counts.differences}) > 1:
        sentences.append("The intervals make no allowance for the number of classes and quantities compared.")
    if single := [group for group, count in replicates.items() if count == 1]:
        sentences.append(
            f"With one replicate in {listed(single)}, such differences hold for these images alone."
        )
    return sentences
