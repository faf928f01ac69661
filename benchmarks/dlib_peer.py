"""dlib's HOG detector, in two ways: as its own example trains it, and turned to every angle.

An example is an RGB image, the oriented boxes (n, 5) of its objects, and upright boxes to ignore.
"""

import tempfile
import time
from pathlib import Path

import cv2
import dlib
import numpy as np

from equisvm import boxes
from equisvm.detection.geometry.overlaps import suppress

ANGLES = np.arange(12) * 15.0
_TURNED_C = 100
"""dlib divides C by the number of images, and here each object is several."""
_TURNS = (-4, 184)
"""Both ways up, and as far off level as an object is on average from the nearest of the angles."""
_CELL = 8
_CONTEXT = 2
"""The cells by which the turned detector's window exceeds an object, so that it sees the outline."""


class Upright:
    """Whole images, upright boxes and the default window."""

    def __init__(self, examples):
        # dlib gives up on a box that is far from the mean shape, so such boxes are ignored.
        for tolerance in (1.5, 1.3, 1.2, 1.1, 1.02):
            try:
                self.detector, self.training_seconds = _train(_of_usual_shape(examples, tolerance))
                return
            except RuntimeError as error:
                refusal = error
        raise refusal

    def detect(self, image, threshold):
        return _scan(self.detector, image, threshold)


class Turned:
    """One template, learned from objects that are turned to lie level, and scanned at 12 angles."""

    def __init__(self, examples):
        sizes = np.vstack([oriented[:, 2:4] for _, oriented, _ in examples])
        # dlib's pyramid only shrinks the image, so the window is made for the smaller objects.
        self.size = 0.9 * np.median(sizes, axis=0)
        self.window = _CELL * np.rint(self.size / _CELL + _CONTEXT)
        self.longest = 1.2 * sizes[:, 0].max()
        crops = [
            self._level(example, box, turn) for example in examples for box in example[1] for turn in _TURNS
        ]
        backgrounds = [
            (image, [], np.vstack([boxes.enclosing(boxes.corners(oriented)), ignored]))
            for image, oriented, ignored in examples
        ]
        self.detector, self.training_seconds = _train(
            crops + backgrounds, _TURNED_C, window_area=int(self.window.prod())
        )

    def _level(self, example, box, extra_turn):
        image, oriented, ignored = example
        side = round(5 * self.size[0])
        turn = _turn(box[:2], box[4] + extra_turn, (side, side), zoom=self.size[0] / box[2])
        crop = cv2.warpAffine(image, turn, (side, side), borderMode=cv2.BORDER_REPLICATE)
        half = self.window / 2
        others = np.vstack(
            [boxes.corners(oriented[(oriented != box).any(axis=1)]), boxes.upright_corners(ignored)]
        )
        return (
            crop,
            [np.concatenate([side / 2 - half, side / 2 + half])],
            boxes.enclosing(_moved(others, turn)),
        )

    def detect(self, image, threshold):
        found = np.vstack([self._at_angle(image, angle, threshold) for angle in ANGLES])
        found = found[found[:, 2] <= self.longest]
        found = found[suppress(found[:, :5].copy(), found[:, 5], 0.3)]
        return boxes.enclosing(boxes.corners(found[:, :5])), found[:, 5]

    def _at_angle(self, image, angle, threshold):
        size = np.array(image.shape[1::-1])
        extent = boxes.enclosing(boxes.corners([0, 0, *size, angle]))
        canvas = np.rint(2 * extent[2:]).astype(int)
        turn = _turn(size / 2, angle, canvas)
        level, scores = _scan(self.detector, cv2.warpAffine(image, turn, canvas.tolist()), threshold)
        centres = _moved((level[:, :2] + level[:, 2:]) / 2, cv2.invertAffineTransform(turn))
        sizes = (level[:, 2:3] - level[:, :1]) * self.size / self.window[0]
        return np.column_stack([centres, sizes, np.full(len(level), angle), scores])


def _of_usual_shape(examples, tolerance):
    upright = [boxes.enclosing(boxes.corners(oriented)) for _, oriented, _ in examples]
    shapes = [np.log((own[:, 2] - own[:, 0]) / (own[:, 3] - own[:, 1])) for own in upright]
    usual = np.quantile(np.concatenate(shapes), 0.5, method="nearest")
    fitting = [np.abs(shape - usual) <= np.log(tolerance) for shape in shapes]
    return [
        (image, own[fits], np.vstack([ignored, own[~fits]]))
        for (image, _, ignored), own, fits in zip(examples, upright, fitting, strict=True)
    ]


def _train(images, C=5, window_area=None):
    """The detector, and the CPU seconds of the trainer alone. Only its XML files can name boxes to ignore."""
    options = dlib.simple_object_detector_training_options()
    options.add_left_right_image_flips, options.C, options.num_threads = True, C, 1
    if window_area:
        options.detection_window_size, options.upsample_limit = window_area, 0
    with tempfile.TemporaryDirectory() as folder:
        entries = []
        for index, (image, wanted, ignored) in enumerate(images):
            dlib.save_image(image, f"{folder}/{index}.bmp")
            marks = [_xml_box(box, "") for box in wanted] + [_xml_box(box, "ignore='1'") for box in ignored]
            entries.append(f"<image file='{index}.bmp'>{''.join(marks)}</image>")
        Path(folder, "data.xml").write_text(f"<dataset><images>{''.join(entries)}</images></dataset>")
        started = time.process_time()
        dlib.train_simple_object_detector(f"{folder}/data.xml", f"{folder}/model.svm", options)
        return dlib.simple_object_detector(f"{folder}/model.svm"), time.process_time() - started


def _xml_box(box, flag):
    left, top, right, bottom = np.rint(box).astype(int)
    return f"<box left='{left}' top='{top}' width='{right - left}' height='{bottom - top}' {flag}/>"


def _scan(detector, image, threshold):
    found, scores, _ = detector.run_multiple([detector], image, detector.upsampling_amount, threshold)
    xyxy = [(box.left(), box.top(), box.right() + 1.0, box.bottom() + 1.0) for box in found]
    return np.reshape(xyxy, (-1, 4)), np.array(scores)


def _turn(centre, angle, canvas, zoom=1.0):
    """The map that lays the direction `angle` level, and takes `centre` to the middle of the canvas."""
    turn = cv2.getRotationMatrix2D(tuple(map(float, centre)), float(angle), zoom)
    turn[:, 2] += np.divide(canvas, 2) - centre
    return turn


def _moved(points, turn):
    return points @ turn[:, :2].T + turn[:, 2]
