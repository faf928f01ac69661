"""Fitting the heatmap: a head for each fold, which is judged on that fold. Together they are the model."""

from dataclasses import dataclass, replace

import numpy as np

from equisvm._threads import map_in_threads
from equisvm.detection import config
from equisvm.detection.config import Centres, Head, Trial
from equisvm.detection.data.training_set import Rois, TrainingSet
from equisvm.detection.descriptors.stacked import StackedDescriptor
from equisvm.detection.geometry import coverage
from equisvm.detection.geometry.pyramid import Patches
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.geometry.tiles import Tile, cut_into_tiles, owners
from equisvm.detection.heatmap import views
from equisvm.detection.heatmap.centres import Heatmap, peaks
from equisvm.detection.heatmap.head import HEAT, RIM, as_stored, fit_head
from equisvm.detection.stages.calibrate import Plots
from equisvm.detection.stages.cascade import Progress
from equisvm.detection.stages.sides import Sides, fit_sides
from equisvm.detection.stages.suppress import Detected
from equisvm.detection.table import best_first, chunks
from equisvm.detection.training.folds import Folds
from equisvm.features.resnet import ResNet


@dataclass(frozen=True)
class HeatmapFit:
    heatmap: Heatmap
    held_out: list[Detected]
    """In the plots of each crop."""


def levels_of(data: TrainingSet, scale_range: tuple[float, float] | None) -> np.ndarray:
    """The size of each level's objects. Coarse levels cost little, so the largest label has one."""
    (low, high), sizes = scale_range or (1, 1), data.objects.sizes
    small, usual, large = np.percentile(sizes, [5, 50, 97])
    if data.has_points_only:
        first, last = usual * min(low * 1.2, high, max(low, 1)), usual * max(high / 1.2, low, min(high, 1))
    else:
        first, last = (
            small * low * Centres.INSET,
            max(large * 1.15, sizes.max() / Centres.INSET) * high,
        )
    first = max(first, Centres.SIZE / Centres.WIDEST_ZOOM)
    steps = np.ceil(np.log(max(last / first, 1)) / np.log(Centres.LEVEL_STEP))
    return np.geomspace(first, max(first, last), int(steps) + 1)


class HeatmapTraining:
    """Holds the described views, which do not change between passes."""

    def __init__(
        self, data: TrainingSet, network: ResNet | None, levels: np.ndarray, decoys: Rois, oriented: bool
    ) -> None:
        self._folds, self._views = Folds(data, in_strips=True), views.draw_views(data, levels, decoys)
        drawn = self._views

        def seen(rows: slice) -> Patches:
            own = range(len(drawn))[rows]
            return Patches.joined(drawn[k : k + 1].seen(data.pyramids[drawn.crop[k]]) for k in own)

        def stored(rows: slice) -> np.ndarray:
            return as_stored(descriptor.dense(seen(rows)))

        descriptor = StackedDescriptor.fit(network, seen(slice(Trial.VIEWS_TO_WHITEN)))
        self._cells = np.concatenate(list(map_in_threads(stored, chunks(len(drawn), 2), data.n_jobs)))
        wanted = [
            views.targets_of(data.objects[data.objects.crop == crop], frame, data.has_points_only, oriented)
            for crop, frame in zip(drawn.crop, drawn.frames, strict=True)
        ]
        self._targets, self._trust = map(np.concatenate, zip(*wanted, strict=True))
        self._trained = np.hstack(
            [self._folds.training_places(c, drawn.places(k)) for k, c in enumerate(drawn.crop)]
        )
        self.side_weights = None if data.has_points_only else fit_sides(data, self._folds, turned=False)
        sides = self._sides(slice(None))
        self._heatmap = Heatmap(descriptor, data.symmetry, levels, [], sides)
        self._tiles, self.plots = _sample_plots(data, levels)

    @property
    def can_hold_out(self) -> bool:
        return self._folds.can_hold_out

    def fit(self, data: TrainingSet, progress: Progress) -> HeatmapFit:
        """The data may ignore more than it did at first."""
        progress("training the heatmap", 0.3)
        known, dropout = self._known(data), Head.POINT_DROPOUT if data.has_points_only else Head.DROPOUT

        def fitted(fold: int) -> Heatmap:
            places = np.flatnonzero(
                known & self._trained[fold] if (known & self._trained[fold]).any() else known
            )
            head = fit_head(
                self._cells, self._targets, self._trust, places, dropout, data.random("head", fold)
            )
            return replace(self._heatmap, heads=[head], sides=self._sides(slice(fold, fold + 1)))

        by_fold = list(map_in_threads(fitted, range(len(self._trained)), data.n_jobs))
        progress("trying it on held-out objects", 0.8)

        def held_out(plot: tuple[int, Tile]) -> Detected:
            crop, tile = plot
            pyramid, parts = data.pyramids[crop], []
            blocks = self._heatmap.blocks(pyramid, tile.bounds)
            inside = np.vstack(
                [tile.bounds.reshape(2, 2), centres(data.objects.xyxy[data.objects.crop == crop])]
            )
            folds = np.unique(self._folds.at(crop, inside))
            seen = [[peaks(by_fold[fold].heads, block) for fold in folds] for block in blocks]
            for index, fold in enumerate(folds):
                found = by_fold[fold].decide(pyramid, [own[index] for own in seen])
                middles = centres(found.xyxy)
                parts.append(found[(self._folds.at(crop, middles) == fold) & (tile.depth(middles) >= 0)])
            return Detected.joined(parts)

        found = [Detected.none() for _ in data.pyramids]
        for (crop, _), own in zip(
            self._tiles, map_in_threads(held_out, self._tiles, data.n_jobs), strict=True
        ):
            found[crop] = Detected.joined([found[crop], own])
        heatmap = replace(self._heatmap, heads=[each.heads[0] for each in by_fold])
        return HeatmapFit(heatmap, [own[best_first(own.margins)] for own in found])

    def _sides(self, folds: slice) -> Sides | None:
        if self.side_weights is None:
            return None
        return Sides(self.side_weights[folds].mean(axis=0), config.Sides.SHARE, config.Sides.STEPS)

    def _known(self, data: TrainingSet) -> np.ndarray:
        """The cells that show an object, or what is surely background."""
        inner = np.pad(np.ones(np.subtract(views.GRID, 2 * RIM), bool), RIM).ravel()
        known = []
        for index, crop in enumerate(self._views.crop):
            places = self._views.places(index)
            extent, done = np.concatenate([places.min(axis=0), places.max(axis=0)]), data.done[crop]
            is_labelled = ~in_any(places, data.ignored[crop], extent)
            is_labelled &= True if done is None else in_any(places, done, extent)
            on_object = self._targets[index * len(inner) : (index + 1) * len(inner), HEAT] > Trial.ON_OBJECT
            known.append(inner & data.pyramids[crop].shows(*places.T) & (is_labelled | on_object))
        return np.concatenate(known)


def in_any(points: np.ndarray, xyxy: np.ndarray, extent: np.ndarray) -> np.ndarray:
    return coverage.meets(np.tile(points, 2)[:, None], xyxy[coverage.meets(xyxy, extent)]).sum(axis=1) > 0


def _sample_plots(data: TrainingSet, levels: np.ndarray) -> tuple[list[tuple[int, Tile]], Plots]:
    """As much of the crops as there is time to search. Ground without objects is sampled apart."""
    zooms = Centres.SIZE / levels
    whole = sum(pyramid.width * pyramid.height for pyramid in data.pyramids) * (zooms**2).sum()
    side = int((Centres.BLOCK if whole <= Trial.PIXELS else Trial.PLOT) / zooms[0])
    tiles, holds = [], []
    for crop, pyramid in enumerate(data.pyramids):
        own = cut_into_tiles(pyramid.width, pyramid.height, side, 0)
        tiles += [(crop, tile) for tile in own]
        holds += np.isin(
            range(len(own)), owners(own, centres(data.objects.xyxy[data.objects.crop == crop]))
        ).tolist()
    room, has_objects = Trial.PIXELS / whole * len(tiles), np.array(holds)
    weights, order = np.zeros(len(tiles)), data.random("plots").permutation(len(tiles))
    for kind, others in ((has_objects, ~has_objects), (~has_objects, weights < 0)):
        chosen = order[kind[order]][
            : max(1, round(max(room - others.sum(), Trial.WITH_OBJECTS * room, room * (not others.any()))))
        ]
        weights[chosen], room = kind.sum() / max(len(chosen), 1), room - len(chosen)
    tiles = [tiles[index] for index in np.flatnonzero(weights)]
    crops, cores = np.array([crop for crop, _ in tiles]), np.array([tile.core for _, tile in tiles])
    return tiles, Plots(crops, cores, weights[weights > 0])
