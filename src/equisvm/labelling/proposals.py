"""Proposals, whether of the live model or of a run, and which of them the user has yet to answer."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from equisvm.detection.geometry.matching import meeting
from equisvm.detection.geometry.similarities import centres
from equisvm.io.dataset import Annotation, Point
from equisvm.labelling.entries import Document, Entries, shapes_of

_SAME = 0.35
"""A mark whose centre lies within this share of a proposal's sides from its centre has answered it."""


def in_boxes(points: np.ndarray, xyxy: ArrayLike) -> np.ndarray:
    return np.isin(np.arange(len(points)), meeting(np.tile(points, 2), np.reshape(xyxy, (-1, 4)))[0])


def unanswered(found: list[Annotation], entries: Entries) -> list[Annotation]:
    xyxy = np.reshape([each.xyxy for each in found], (-1, 4))
    answers = [shapes_of(mark)[0].xyxy for mark in entries.marks] + [each.box for each in entries.rejected]
    middles, reach = centres(xyxy), _SAME * (xyxy[:, 2:] - xyxy[:, :2])
    near, _ = meeting(
        np.hstack([middles - reach, middles + reach]), np.tile(centres(np.reshape(answers, (-1, 4))), 2)
    )
    answered = np.isin(np.arange(len(found)), near) | in_boxes(middles, entries.done)
    return [found[index] for index in np.flatnonzero(~answered)]


def shaped_classes(document: Document) -> set[str]:
    return {mark.label for own in document.images.values() for mark in own.marks if mark.point is None}


def as_labelled(found: list[Annotation], shaped: set[str]) -> list[Annotation | Point]:
    """Points, for the classes that are labelled with nothing else."""
    return [
        each if each.label in shaped else replace(each.as_point(), size=each.xyxy[2] - each.xyxy[0])
        for each in found
    ]
