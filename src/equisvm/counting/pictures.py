"""A picture of a plot: its edge, and the centre of each detection."""

import cv2
import numpy as np

from equisvm import boxes
from equisvm.counting.design import Design
from equisvm.counting.plot_size import usual_length
from equisvm.counting.survey import Survey
from equisvm.detection.drawing import legend, marks
from equisvm.detection.drawing.overlay import open_to_show
from equisvm.detection.geometry import coverage
from equisvm.detection.geometry.tiles import Frame
from equisvm.images.display import for_display
from equisvm.images.image import open_image
from equisvm.images.raster import Raster, Window

_SIDE, _LARGEST, _WIDEST_ZOOM = 560, 1600, 10


def raster_of(survey: Survey, image: int) -> Raster:
    return open_to_show(open_image(survey.images[image].path).projected(), None)


def plot_picture(survey: Survey, design: Design, number: int, raster: Raster) -> np.ndarray:
    """What lies outside the plot is dimmed, and still shows where an object's centre is."""
    plot = design.drawn[number]
    box, image = design.boxes[plot], design.image[plot]
    margin = round(max(usual_length(survey), 0.15 * (box[2:] - box[:2]).max(), 8))
    low, high = np.maximum(box[:2] - margin, 0), np.minimum(box[2:] + margin, (raster.width, raster.height))
    window, longest = Window(*low.tolist(), *(high - low).tolist()), (high - low).max()
    frame = Frame(window, min(max(_SIDE / longest, 1), _WIDEST_ZOOM, _LARGEST / longest))
    picture = np.ascontiguousarray(for_display(raster, window, frame.size))

    rows = survey.searched[(survey.searched[:, :2] == (image, design.zone[plot])).all(axis=1), 2:]
    inside = np.zeros(picture.shape[:2], np.uint8)
    for left, top, right, bottom in np.rint(
        frame.boxes_in(rows[coverage.meets(rows, box)].clip(np.tile(box[:2], 2), np.tile(box[2:], 2)))
    ).astype(int):
        inside[top:bottom, left:right] = 1
    picture[inside == 0] = picture[inside == 0] * 0.6
    edges, _ = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(picture, edges, -1, marks.INK, 3)
    cv2.drawContours(picture, edges, -1, marks.WHITE, 1)

    found = survey.found
    for row in np.flatnonzero(
        survey.is_detected & (found.image == image) & coverage.meets(found.xyxy, np.append(low, high))
    ):
        colour = survey.colour_of(found.label[row]) if design.plot_of_found[row] == plot else marks.GREY
        if design.plot_of_found[row] == plot:
            marks.edged_outline(picture, boxes.upright_corners(frame.boxes_in(found.xyxy[row])), colour)
        marks.dot(picture, frame.points_in(found.centres[row]), colour, 3)
    counts = design.detected[:, plot].astype(int).tolist()
    entries = [
        (f"{name} {counts[label]}", survey.colour_of(label)) for label, name in enumerate(survey.classes)
    ]
    return legend.stacked(legend.key(f"Plot {number + 1}, detected:", entries, picture.shape[1]), picture)
