"""The areas of nuclei, from `train --outlines` and from scikit-image's watershed, which is tuned on `few`.

python benchmarks/outlines.py --shared DIR
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
import shapely
from detection_tasks import Task, train
from scipy import ndimage
from skimage import feature, filters, measure, segmentation
from tables import print_header, print_row

from equisvm._threads import libraries_on_one_thread
from equisvm.detection.evaluation.metrics import Comparison, Metrics
from equisvm.detection.geometry.matching import match
from equisvm.detection.geometry.pyramid import Pyramid


def watershed(pixels, sign, blur, shift, gap):
    """Boxes, scores and areas."""
    grey = filters.gaussian(sign * pixels.mean(axis=2), blur)
    mask = ndimage.binary_fill_holes(grey > filters.threshold_otsu(grey) + shift * grey.std())
    depth, seeds = filters.gaussian(ndimage.distance_transform_edt(mask), 1), np.zeros(mask.shape, int)
    peaks = feature.peak_local_max(depth, min_distance=gap, threshold_abs=1.5, exclude_border=False)
    seeds[tuple(peaks.T)] = np.arange(len(peaks)) + 1
    regions = measure.regionprops(segmentation.watershed(-depth, seeds, mask=mask))
    xyxy = np.reshape([np.take(own.bbox, [1, 0, 3, 2]) for own in regions], (-1, 4)).astype(float)
    return xyxy, np.ones(len(xyxy)), np.array([own.area for own in regions])


def judged(find, scenes):
    """The metrics of the boxes, and the found and true areas of the correct detections."""
    comparisons, areas = [], []
    for scene in scenes:
        (xyxy, scores, own), objects = find(scene), np.reshape([each.xyxy for each in scene.labels], (-1, 4))
        comparisons.append(Comparison(xyxy, scores, objects, scene.ignored))
        for row, target in enumerate(match(xyxy, objects, scene.ignored).target):
            if target >= 0 and scores[row] >= 0.5 and scene.labels[target].polygon is not None:
                areas.append((own[row], shapely.Polygon(scene.labels[target].polygon).area))
    return Metrics(comparisons, 0.5), np.reshape(areas, (-1, 2)).T


def compare(task):
    model = train(task.few, outlines=True)

    def ours(scene):
        found = model.detect(Pyramid(scene.pixels, scene.valid), 0)
        return found.xyxy, found.scores, [shapely.Polygon(outline).area for outline in found.outlines]

    grid = itertools.product((1, -1), (1, 2), (-0.3, 0, 0.3, 0.6), (4, 7, 10))
    peers = [lambda scene, settings=settings: watershed(scene.pixels, *settings) for settings in grid]
    peer = max(peers, key=lambda each: judged(each, task.few)[0].f1)
    for name, find in (("`--outlines`", ours), ("a tuned watershed", peer)):
        metrics, (found, true) = judged(find, task.test)
        slope = np.polyfit(true**0.5, found**0.5, 1)[0]
        print_row(
            task.name,
            name,
            metrics.ap if find is ours else "",
            metrics.f1,
            np.median(np.abs(found / true - 1)),
            slope,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shared", type=Path, required=True)
    print_header("task", "method", "AP", "F1", "area error", "size slope")
    with libraries_on_one_thread():
        for name in ("nuclei-fluo", "nuclei-histo"):
            compare(Task(parser.parse_args().shared, name))


if __name__ == "__main__":
    main()
