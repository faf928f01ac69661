"""Data for the experiments, drawn or read from a folder. Each function returns a training and a test set."""

from pathlib import Path

import cv2
import numpy as np

from equisvm import read_dataset

SIDE = 32
_TRAINING_OBJECTS, _BACKGROUNDS_AN_OBJECT = 40, 10


def drawn_cars():
    """(crops, is_car). A car is a bright block of one size, and the background has blocks of any size."""
    rng = np.random.default_rng(0)

    def crop(is_car):
        image = _clutter(rng, (SIDE, SIDE), strokes=3) // 2
        centre = SIDE / 2 + rng.uniform(-1, 1, 2) * (1 if is_car else 3)
        size = (22, 10) if is_car else rng.uniform(4, 28, 2)
        _block(image, centre, size, rng.uniform(0, 180), rng.uniform(160, 255))
        return _photographed(image, rng)

    labels = (np.arange(count) % (1 + _BACKGROUNDS_AN_OBJECT) == 0 for count in (440, 2200))
    return [(np.array([crop(is_car) for is_car in y]), y) for y in labels]


def labelled_objects(folder):
    """(crops, is_object) of the commonest class, from the first images and from the rest."""
    dataset, rng = read_dataset(folder), np.random.default_rng(0)
    counts = dataset.counts()
    label = max(counts, key=counts.get, default=None)
    train, test, n_objects = [], [], 0
    for image in dataset.images:
        boxes = np.array([found.xyxy for found in image.annotations if found.label == label]).reshape(-1, 4)
        if len(boxes):
            part = train if n_objects < min(_TRAINING_OBJECTS, counts[label] / 2) else test
            part.extend(_windows(image.path, boxes, rng))
            n_objects += len(boxes)
    if not test:
        raise ValueError(f"{folder} has too few images with objects to train on some and test on others.")
    return [tuple(map(np.array, zip(*part, strict=True))) for part in (train, test)]


def drawn_walkers():
    """(crops, is_person, tracks). A track is one figure through its walking cycle, and clutter has −1."""
    rng = np.random.default_rng(0)

    def walk(n_frames):
        shade, stride, phase = rng.uniform(0, 255), rng.uniform(4, 11), rng.uniform(0, 2 * np.pi)
        for swing in stride * np.sin(phase + np.arange(n_frames) / 3):
            image, x = _clutter(rng, (64, 32), strokes=8), 16 + rng.uniform(-3, 3)
            limbs = [[(x, 15), (x, 35)]]
            for side in (swing, -swing):
                limbs += [[(x, 35), (x + side, 59)], [(x, 17), (x + 0.8 * side, 34)]]
            cv2.polylines(image, np.int32(limbs), False, shade, 3, cv2.LINE_AA)
            cv2.circle(image, (int(x), 9), 4, shade, -1, cv2.LINE_AA)
            yield _photographed(image, rng)

    def scene(n_tracks, n_frames, n_clutter):
        crops = [frame for _ in range(n_tracks) for frame in walk(n_frames)]
        crops += [_photographed(_clutter(rng, (64, 32), strokes=13), rng) for _ in range(n_clutter)]
        tracks = np.append(np.arange(n_tracks).repeat(n_frames), np.full(n_clutter, -1))
        return np.array(crops), tracks >= 0, tracks

    return scene(12, 32, 400), scene(250, 4, 1000)


def tracked_scenes(folder):
    """(crops, labels, tracks) from one .npz file a scene. In order of name, they train and test by turns."""
    paths = sorted(Path(folder).glob("*.npz"))
    if len(paths) < 2:
        raise ValueError(f"{folder} needs at least two .npz files, one to train on and one to test on.")
    scenes, n_tracks = [], 0
    for path in paths:
        with np.load(path) as arrays:
            if missing := {"images", "labels", "track"} - set(arrays):
                raise ValueError(f"{path} lacks the arrays {', '.join(sorted(missing))}.")
            tracks = arrays["track"].astype(int)
            scenes.append((arrays["images"], arrays["labels"], np.where(tracks < 0, -1, tracks + n_tracks)))
        n_tracks += tracks.max() + 1  # An id is unique only within its scene.
    return [tuple(map(np.concatenate, zip(*scenes[first::2], strict=True))) for first in (0, 1)]


def _windows(path, boxes, rng):
    """A window on each object, and windows around each that are centred on none."""
    pixels = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    if pixels is None:
        raise ValueError(f"OpenCV cannot read {path}.")
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    length = np.median((boxes[:, 2:] - boxes[:, :2]).max(axis=1))
    around = rng.normal(centres.repeat(_BACKGROUNDS_AN_OBJECT, axis=0), 2 * length)
    around = around.clip(0, pixels.shape[::-1])
    around = around[np.linalg.norm(around[:, None] - centres, axis=2).min(axis=1) > length / 3]
    for number, centre in enumerate([*centres, *around]):
        window = cv2.getRectSubPix(pixels, (int(1.5 * length) + 1,) * 2, tuple(centre - 0.5))
        yield cv2.resize(window, (SIDE, SIDE), interpolation=cv2.INTER_AREA), number < len(centres)


def _clutter(rng, shape, strokes):
    image = np.full(shape, rng.uniform(60, 160), np.uint8)
    for centre in rng.uniform(0, shape[::-1], (strokes, 2)):
        _block(image, centre, rng.uniform((8, 1), (40, 5)), rng.uniform(0, 180), rng.uniform(0, 255))
    return image


def _block(image, centre, size, degrees, shade):
    corners = cv2.boxPoints((tuple(centre - 0.5), tuple(size), degrees))
    cv2.fillConvexPoly(image, np.int32(16 * corners), shade, cv2.LINE_AA, shift=4)


def _photographed(image, rng):
    return cv2.GaussianBlur(image, (0, 0), 0.6) + rng.normal(0, 6, image.shape).astype(np.float32)
