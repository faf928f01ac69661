"""Fitting the heatmap: a head for each fold, which is judged on that fold. Together they are the model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from equisvm import boxes
from equisvm._threads import map_in_threads
from equisvm.detection.config import Centres, HeadSettings, QuickLearning, ViewSettings
from equisvm.detection.data.training_set import TrainingSet
from equisvm.detection.descriptors.stacked import StackedDescriptor
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.heatmap.centres import Heatmap
from equisvm.detection.heatmap.head import Head, fit_head, random_head
from equisvm.detection.heatmap.memory import CELLS, ViewMemory
from equisvm.detection.heatmap.views import Spots, cell_places, random_spots, views_near
from equisvm.detection.training.folds import Folds
from equisvm.features.resnet import ResNet


def levels_of(data: TrainingSet) -> np.ndarray:
    """The size of each level's objects. Coarse levels cost little, so the largest label has one."""
    (low, high), sizes = data.options.scale_range or (1, 1), data.objects.sizes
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


@dataclass(frozen=True)
class HeatmapState:
    """The views with their features, and the heatmap so far. Each step of training gives a new state."""

    memory: ViewMemory
    heatmap: Heatmap
    rounds: int = 0
    """How many steps led to it, which names its random streams."""

    @classmethod
    def begun(cls, data: TrainingSet, network: ResNet | None) -> Self:
        """With its first views, to which the descriptor is fitted, and no head."""
        levels, rng = levels_of(data), data.random("first views")
        views = views_near(random_spots(data, QuickLearning.FIRST_VIEWS, None, rng), data, levels, rng)
        descriptor = StackedDescriptor.fit(network, views.seen(data.pyramids))
        heatmap = Heatmap(descriptor, data.symmetry, levels, [], data.has_points_only, Centres.SIZE)
        return cls(ViewMemory(descriptor).with_views(data, views, rng), heatmap)

    def after_quick_learning(self, data: TrainingSet, changes: Spots) -> Self:
        """A few more views, of what has changed if anything has, and a few more steps of each head."""
        rng, heads = data.random("quick", self.rounds), self.heatmap.heads
        count = int(np.clip(len(changes), QuickLearning.VIEWS, QuickLearning.MOST_VIEWS))
        if len(changes):
            spots = changes[np.resize(rng.permutation(len(changes)), count)]
        else:
            spots = random_spots(data, QuickLearning.MOST_VIEWS, None, rng)
        memory = self.memory.following(data).with_views(
            data, views_near(spots, data, self.heatmap.sizes, rng), rng
        )
        lessons, places = memory.lessons(data.has_background)
        fresh = places[np.array([each.is_fresh for each in memory.views])[places // CELLS]]
        places = np.append(
            places, np.tile(fresh, int(QuickLearning.FRESH * len(places) / max(len(fresh), 1)))
        )
        steps = QuickLearning.STEPS // len(heads) if heads else QuickLearning.FIRST_STEPS
        heads = heads or [random_head(memory.descriptor.depth, rng)]

        def fitted(task: tuple[Head, np.random.Generator]) -> Head:
            return fit_head(task[0], lessons, places, steps, _dropout(data), task[1])

        heads = list(map_in_threads(fitted, zip(heads, rng.spawn(len(heads)), strict=True), data.n_jobs))
        return replace(
            self, memory=memory, heatmap=replace(self.heatmap, heads=heads), rounds=self.rounds + 1
        )

    def with_all_views(self, data: TrainingSet, decoys: Spots | None) -> Self:
        """A memory that is full already renews a share of its views, since the labels have changed."""
        rng, levels, memory = data.random("views", self.rounds), levels_of(data), self.memory.following(data)
        count = max(ViewSettings.COUNT - len(memory), int(ViewSettings.RENEWED * ViewSettings.COUNT))
        memory = memory.with_views(
            data, views_near(random_spots(data, count, decoys, rng), data, levels, rng), rng
        )
        return replace(
            self, memory=memory, heatmap=replace(self.heatmap, sizes=levels), rounds=self.rounds + 1
        )

    def fitted_by_fold(self, data: TrainingSet, folds: Folds) -> Self:
        """Each head starts anew, since its fold may now hold objects that it has seen."""
        memory = self.memory.following(data)
        lessons, places = memory.lessons()
        allowed = np.hstack(
            [folds.training_places(each.crop, cell_places(each.view.frame)) for each in memory.views]
        )

        def fitted(fold: int) -> Head:
            rng, outside = data.random("head", fold), places[allowed[fold, places]]
            start = random_head(memory.descriptor.depth, rng)
            return fit_head(
                start, lessons, outside if len(outside) else places, HeadSettings.STEPS, _dropout(data), rng
            )

        heads = list(map_in_threads(fitted, range(len(folds)), data.n_jobs))
        return replace(self, memory=memory, heatmap=replace(self.heatmap, heads=heads))


def _dropout(data: TrainingSet) -> float:
    return HeadSettings.POINT_DROPOUT if data.has_points_only else HeadSettings.DROPOUT


def changes_between(earlier: TrainingSet | None, data: TrainingSet) -> Spots:
    """The new objects, and some places in each area that is newly done or rejected."""
    new = data.objects if earlier is None else data.objects[~np.isin(data.objects.keys, earlier.objects.keys)]
    spots, size = [Spots(new.crop, centres(new.xyxy), new.sizes)], data.shape.typical
    before = (
        {}
        if earlier is None
        else {id(pyramid): _areas(earlier, crop) for crop, pyramid in enumerate(earlier.pyramids)}
    )
    for crop, pyramid in enumerate(data.pyramids):
        for area in sorted(_areas(data, crop) - before.get(id(pyramid), set())):
            count = int(np.clip(boxes.area(np.array(area)) / (5 * size) ** 2, 1, QuickLearning.MOST_VIEWS))
            middles = data.random("areas", crop).uniform(area[:2], area[2:], (count, 2))
            spots.append(Spots(np.full(count, crop), middles, np.full(count, size)))
    return Spots.joined(spots)


def _areas(data: TrainingSet, crop: int) -> set[tuple[float, ...]]:
    done = np.array([[0, 0, np.inf, np.inf]]) if data.done[crop] is None else data.done[crop]
    return set(map(tuple, data.pyramids[crop].clipped(np.asarray(done)).tolist()))
