"""Trying the heatmap on a sample of the training crops, each place with the head that held it out."""

import numpy as np

from equisvm._threads import map_in_threads
from equisvm.detection.config import Centres, Trial
from equisvm.detection.data.training_set import TrainingSet
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.geometry.tiles import Tile, cut_into_tiles, owners
from equisvm.detection.heatmap.centres import Heatmap, peaks
from equisvm.detection.heatmap.training import levels_of
from equisvm.detection.stages.calibrate import Plots
from equisvm.detection.stages.suppress import Detected, as_points
from equisvm.detection.table import best_first
from equisvm.detection.training.folds import Folds


def held_out_detections(heatmap: Heatmap, data: TrainingSet, folds: Folds) -> tuple[list[Detected], Plots]:
    """Those of each crop, best first, and the plots that were searched. They are the same at any zoom."""

    def search(plot: tuple[int, Tile]) -> Detected:
        crop, tile = plot
        pyramid, parts = data.pyramids[crop], []
        present = folds.present_in(crop)
        seen = [
            [peaks([heatmap.heads[fold]], block) for fold in present]
            for block in heatmap.blocks(pyramid, tile.bounds)
        ]
        for index, fold in enumerate(present):
            found = heatmap.decide(pyramid, [of_block[index] for of_block in seen])
            middles = centres(found.xyxy)
            parts.append(found[(folds.at(crop, middles) == fold) & (tile.depth(middles) >= 0)])
        return Detected.joined(parts)

    tiles, plots = _sample_plots(data, levels_of(data))
    by_crop = [[Detected.none()] for _ in data.pyramids]
    for (crop, _), found in zip(tiles, map_in_threads(search, tiles, data.n_jobs), strict=True):
        by_crop[crop].append(found)
    ranked = [found[best_first(found.margins)] for found in map(Detected.joined, by_crop)]
    return [as_points(each, data.shape) for each in ranked] if data.has_points_only else ranked, plots


def _sample_plots(data: TrainingSet, levels: np.ndarray) -> tuple[list[tuple[int, Tile]], Plots]:
    """As much of the crops as there is time to search. Ground without objects is sampled apart."""
    zooms = Centres.SIZE / levels
    pixels = sum(pyramid.width * pyramid.height for pyramid in data.pyramids) * (zooms**2).sum()
    side = int((Centres.BLOCK if pixels <= Trial.PIXELS else Trial.PLOT) / zooms[0])
    tiles, holds_objects = [], []
    for crop, pyramid in enumerate(data.pyramids):
        layout = cut_into_tiles(pyramid.width, pyramid.height, side, 0)
        occupied = owners(layout, centres(data.objects.xyxy[data.objects.crop == crop]))
        tiles += [(crop, tile) for tile in layout]
        holds_objects += np.isin(range(len(layout)), occupied).tolist()
    room, has_objects = Trial.PIXELS / pixels * len(tiles), np.array(holds_objects)
    order, weights = data.random("plots").permutation(len(tiles)), np.zeros(len(tiles))
    n_with_objects = min(
        max(1, round(max(room - (~has_objects).sum(), Trial.WITH_OBJECTS * room))), has_objects.sum()
    )
    n_without = max(1, round(room - n_with_objects))
    for kind, count in ((has_objects, n_with_objects), (~has_objects, n_without)):
        chosen = order[kind[order]][:count]
        weights[chosen] = kind.sum() / max(len(chosen), 1)
    tiles = [tiles[index] for index in np.flatnonzero(weights)]
    crops, cores = np.array([crop for crop, _ in tiles]), np.array([tile.core for _, tile in tiles])
    return tiles, Plots(crops, cores, weights[weights > 0])
