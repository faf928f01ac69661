"""The live model of one class: the heatmap of `train`, fitted a little further after every change."""

from collections.abc import Callable
from functools import partial

import numpy as np

from equisvm._threads import map_in_threads
from equisvm.detection import config
from equisvm.detection.descriptors.stacked import StackedDescriptor
from equisvm.detection.geometry.pyramid import Patches
from equisvm.detection.geometry.symmetry import Symmetry
from equisvm.detection.heatmap.centres import Heatmap
from equisvm.detection.heatmap.head import Head, fit_head
from equisvm.detection.heatmap.views import Views, views_near
from equisvm.features.resnet import ResNet
from equisvm.labelling.entries import Entries
from equisvm.labelling.live.config import Learning
from equisvm.labelling.live.examples import Examples
from equisvm.labelling.live.ground import Ground
from equisvm.labelling.live.memory import Memory, seen

_ANY_TURN = Symmetry(180.0, True)


class Learner:
    def __init__(
        self,
        name: str,
        size: float,
        points_only: bool,
        network: ResNet | None,
        ground: Ground,
        entries: dict[int, Entries],
    ) -> None:
        self.name, self.size, self.points_only, self.network = name, size, points_only, network
        self._ground, self._rng = ground, np.random.default_rng(0)
        self._levels = size * np.array([1] if points_only else Learning.LEVELS)
        self.examples: dict[int, Examples] = {}
        self._entries: dict[int, Entries] = {}
        self._spots: dict[int, set[tuple[float, ...]]] = {}
        self._new: list[tuple[float, ...]] = []
        self._changes = self.owed = 0
        """How often the labels have changed, and how many more views the changes deserve."""
        self._take(entries)
        views, patches = self._look(self._some(self._new, Learning.FIRST_VIEWS))
        self.heatmap = Heatmap(
            StackedDescriptor.fit(network, Patches.joined(patches)), _ANY_TURN, self._levels, [], None
        )
        self._memory = Memory(self.heatmap.descriptor.depth, points_only, self._rng)
        self._remember(views, patches)
        self.head = self._fitting(0)(None, Learning.FIRST_STEPS)
        self.owed, self.is_refitted = Learning.MOST_OWED, False

    def follow(self, entries: dict[int, Entries]) -> bool:
        """Learn quickly from what has changed, and say whether anything has."""
        if not self._take(entries):
            return False
        if self._new:
            self._remember(*self._look(self._some(self._new, Learning.QUICK_VIEWS)))
        self.head = self._fitting(Learning.FRESH)(self.head, Learning.QUICK_STEPS)
        self.owed = min(self.owed + Learning.VIEWS_A_CHANGE * len(self._new), Learning.MOST_OWED)
        self.is_refitted = False
        return True

    def look_further(self) -> None:
        """At a few of the views that are owed: of the latest change, and of anything."""
        every = [(image, *spot) for image, spots in self._spots.items() for spot in spots]
        self._remember(*self._look(self._some(self._new or every, 2) + self._some(every, 2)))
        self.owed = max(self.owed - 4, 0)

    def refitting(self) -> Callable[[], Callable[[], None]]:
        """A fit from the start, which needs no lock. It gives the step that adopts it, which does."""
        fit, changes = self._fitting(0), self._changes

        def adopt(head: Head) -> None:
            self.is_refitted = changes == self._changes
            self.head = head if self.is_refitted else self._fitting(0)(head, Learning.QUICK_STEPS)

        return lambda: partial(adopt, fit(None, None))

    def _take(self, entries: dict[int, Entries]) -> bool:
        changed = {image: own for image, own in entries.items() if self._entries.get(image) is not own}
        if not changed:
            return False
        self._new, self._entries, self._changes = [], entries, self._changes + 1
        for image, own in changed.items():
            self.examples[image] = Examples.of(own, self.name, self.size)
            spots = self.examples[image].spots(self.size)
            self._new += [(image, *spot) for spot in sorted(spots - self._spots.get(image, set()))]
            self._spots[image] = spots
        return True

    def _some(self, spots: list[tuple[float, ...]], count: int) -> list[tuple[float, ...]]:
        """They come from a few images, since each takes a while to decode."""
        images = sorted({spot[0] for spot in spots})
        chosen = set(self._rng.permutation(images)[: max(2, count // 5)].tolist())
        spots = [spot for spot in spots if spot[0] in chosen]
        return sorted(spots[index] for index in np.resize(self._rng.permutation(len(spots)), count))

    def _look(self, spots: list[tuple[float, ...]]) -> tuple[list[Views], list[Patches]]:
        rows = np.array(spots)
        images, sizes = rows[:, 0].astype(int), rows[:, 3].clip(self.size / 2, 3 * self.size)
        extents = np.array([self._ground.extent(image) for image in images])
        stated = _ANY_TURN, self._ground.values.channels, self.points_only
        views = views_near(images, rows[:, 1:3], sizes, extents, self._levels, *stated, self._rng)
        each = [views[index : index + 1] for index in range(len(views))]
        return each, [seen(self._ground, view) for view in each]

    def _remember(self, views: list[Views], patches: list[Patches]) -> None:
        described = map_in_threads(self.heatmap.descriptor.dense, patches, None)
        for view, own, cells in zip(views, patches, described, strict=True):
            self._memory.add(view, cells[0], own.shown[0])

    def _fitting(self, fresh_share: float) -> Callable[[Head | None, int | None], Head]:
        self._memory.follow(self.examples)
        rows = self._memory.rows(any(len(own.done) for own in self.examples.values()), fresh_share)
        dropout = config.Head.POINT_DROPOUT if self.points_only else config.Head.DROPOUT
        return partial(fit_head, *rows, dropout, self._rng.spawn(1)[0])
