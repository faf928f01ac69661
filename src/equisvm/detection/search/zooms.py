"""Searching over scale, for images that do not state theirs.

They are first searched as they are. Where the model is not sure of what it found, a few tiles are tried at
other zooms. Images of one size are judged together, since one alone may hold too few objects to tell.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from equisvm.detection.config import Labels, Zooms
from equisvm.detection.geometry.tiles import Tile, stretch_of
from equisvm.detection.model import Model
from equisvm.detection.search.plan import Plan, Unit
from equisvm.detection.search.seams import TileResult
from equisvm.detection.stages.usual import spacing, sureness
from equisvm.images.raster import Window

Results = dict[Plan, list[TileResult]]
Search = Callable[[list[Plan], str], Results]
Chosen = dict[Plan, tuple[Plan, list[TileResult]]]
_EVERYWHERE = (-math.inf, -math.inf, math.inf, math.inf)
_STEP = "Trying other zooms"


@dataclass(frozen=True)
class Evidence:
    """What the model made of some tiles at one zoom."""

    zoom: float
    scores: np.ndarray
    sizes: np.ndarray
    """Of the objects that count, at that zoom and over the typical size.

    Those learned from clicks have none.
    """
    is_from_clicks: bool = False

    @classmethod
    def of(cls, model: Model, candidates: Iterable[np.ndarray], zoom: float) -> "Evidence":
        parts = [part[part["score"] >= Zooms.LEAST_SCORE] for part in candidates]
        if not parts:
            return cls(zoom, np.empty(0), np.empty(0))
        found = np.concatenate(parts)
        typical = np.array([np.nan if each.from_points else each.shape.typical for each in model.finders])
        sizes = np.sqrt(found["oriented"][:, 2:4].prod(axis=1)) * zoom / typical[found["finder"]]
        counted = sizes[(found["score"] >= 0.5) & ~np.isnan(sizes)]
        return cls(zoom, found["score"], counted, all(each.from_points for each in model.finders))

    @property
    def objects(self) -> int:
        return int(np.sum(self.scores >= 0.5))

    @property
    def sureness(self) -> float:
        """The number of objects is no guide: a wrong zoom finds the parts of each."""
        mean = sureness(self.scores)
        # A model that knows no sizes is as sure of the few large objects that are left in a shrunken image.
        return mean * self.zoom**Zooms.CLICKS_LEAN if self.is_from_clicks and mean > 0 else mean

    @property
    def noise(self) -> float:
        """How far chance moves the sureness. With no objects, it is simply low."""
        return Zooms.SPREAD / math.sqrt(self.objects) if self.objects else 0.0

    @property
    def fitting_zoom(self) -> float:
        """The one at which its objects would have the typical size."""
        zoom = self.zoom / np.median(self.sizes) if len(self.sizes) else self.zoom
        return float(np.clip(zoom, 1 / Zooms.WIDEST, Zooms.WIDEST))

    def is_clearly_surer_than(self, other: "Evidence") -> bool:
        """To be surer than of nothing at all is not enough."""
        if self.objects < Zooms.FEWEST_OBJECTS:
            return False
        margin = Zooms.LEAST_GAIN * max(1, self.sureness) + self.noise
        return self.sureness - max(other.sureness, 0) > margin


@dataclass(frozen=True)
class _Demand:
    """What an image must gain in sureness at another zoom, and then have."""

    gain: float
    sureness: float
    is_thorough: bool
    """Whether to enlarge blindly. A few odd images are likely just empty."""
    tiles: int = Zooms.MOST_TILES
    """The most that are tried."""


def at_best_zooms(model: Model, results: Results, search: Search) -> Chosen:
    """For each plan that was searched, it or one at a better zoom, with its results."""
    chosen = {plan: (plan, own) for plan, own in results.items()}

    def evidence(plan: Plan, own: list[TileResult]) -> Evidence:
        return Evidence.of(model, (result.candidates for result in own), plan.zoom)

    def try_zoom(plans: list[Plan], demand: _Demand) -> bool:
        """Each takes the zoom of them all, if it is then sure enough. Says whether any did."""
        zoom = plans and _Trial(model, {plan: results[plan] for plan in plans}, search, demand).zoom()
        if not zoom:
            return False
        zoomed = {plan.at_zoom(model, zoom): plan for plan in plans}
        gaining = {}
        for plan, own in search(list(zoomed), "Detecting at another zoom").items():
            before = evidence(*chosen[zoomed[plan]]).sureness
            if evidence(plan, own).sureness > max(before + demand.gain, demand.sureness):
                gaining[zoomed[plan]] = plan, own
        chosen.update(gaining)
        return bool(gaining)

    for batch in _batches([plan for plan in results if not plan.is_zoom_known and plan.tiles]):
        if not _is_as_in_training(model, [each.candidates for plan in batch for each in results[plan]]):
            try_zoom(batch, _Demand(-Zooms.ONE_IMAGES_NOISE, -math.inf, is_thorough=True))
        # Those of which the model is far less sure may have been taken with another objective.
        for _ in range(Zooms.MOST_OTHER_SCALES):
            seen = {plan: evidence(*chosen[plan]) for plan in batch}
            usual = float(np.percentile([each.sureness for each in seen.values()], 75))
            least = usual - max(Zooms.ONE_IMAGES_NOISE, Zooms.OUTLIER * usual)
            outliers = [plan for plan, each in seen.items() if each.sureness + each.noise < least]
            must_reach = float(np.clip(least, *Zooms.OUTLIER_MUST_REACH))
            tiles = Zooms.OUTLIER_SHARE * sum(len(results[plan]) for plan in batch)
            tiles = int(np.clip(tiles, Zooms.FEWEST_TILES, Zooms.MOST_TILES))
            if not try_zoom(
                outliers, _Demand(Zooms.ONE_IMAGES_NOISE, must_reach, is_thorough=False, tiles=tiles)
            ):
                break
    return chosen


def describe(plan: Plan, model: Model) -> str | None:
    if plan.is_zoom_known or plan.zoom == 1:
        return None
    return (
        f"objects look {1 / plan.zoom:.2g} times as large as in training, some "
        f"{model.typical_length / plan.zoom:.0f} pixels long, and were searched for at that size. If that is "
        "wrong, give their length with --object-size"
    )


def _is_as_in_training(model: Model, by_tile: list[np.ndarray]) -> bool:
    """Whether the finder with most objects is as sure of them as usual, and finds them as large.

    Clicks have no size, so their spacing stands in for it.
    """
    counted = [part[part["score"] >= 0.5] for part in by_tile]
    index = np.bincount(np.concatenate(counted)["finder"], minlength=1).argmax()
    finder = model.finders[index]
    evidence = Evidence.of(model, (part[part["finder"] == index] for part in by_tile), 1.0)
    if finder.usual is None or not evidence.objects:
        return False
    if evidence.sureness < Zooms.AS_SURE * finder.usual.sureness - evidence.noise:
        return False
    if not finder.from_points:
        spread = math.sqrt(finder.shape.largest / finder.shape.smallest) / Labels.SCALE_RANGE[1]
        return _is_within(evidence.fitting_zoom, float(np.clip(spread, *Zooms.AS_LARGE)))
    found = spacing(part["oriented"][part["finder"] == index, :2] for part in counted)
    return finder.usual.spacing > 0 and _is_within(found / finder.usual.spacing, Zooms.AS_SPACED)


def _batches(plans: list[Plan]) -> list[list[Plan]]:
    """A few sizes of image are a few cameras or settings. Many are crops, and say nothing."""
    by_size = defaultdict(list)
    for plan in plans:
        by_size[tuple(sorted(plan.series.stored_size))].append(plan)
    return list(by_size.values()) if len(by_size) <= Zooms.MOST_BATCHES else [plans]


class _Trial:
    """A few places of some images, at the zooms that are tried."""

    def __init__(self, model: Model, results: Results, search: Search, demand: _Demand) -> None:
        self._model, self._search, self._demand = model, search, demand
        self._side = Zooms.TILE * model.typical_length
        self._whole = Evidence.of(model, (each.candidates for own in results.values() for each in own), 1.0)
        self._places: list[tuple[Plan, Unit, np.ndarray]] = []
        seen: list[np.ndarray] = []
        for plan, unit, candidates in _fuller_tiles(results, demand.tiles):
            if len(seen) >= Zooms.FEWEST_TILES and sum(map(len, seen)) >= Zooms.ENOUGH_CANDIDATES:
                break
            centres = candidates["oriented"][:, :2]
            centre = _busiest(centres) if len(centres) else unit[1].bounds.reshape(2, 2).mean(axis=0)
            self._places.append((plan, unit, centre))
            low, high = self._tile(plan, centre, 1.0).bounds.reshape(2, 2)
            seen.append(candidates[((low <= centres) & (centres <= high)).all(axis=1)])
        self._tried = {1.0: Evidence.of(model, seen, 1.0)}

    def zoom(self) -> float | None:
        """One at which the model is clearly surer than at 1."""
        if self._whole.sureness >= Zooms.SURE and _is_within(self._whole.fitting_zoom, Zooms.TYPICAL):
            return None
        best, demand = self._climbed(), self._demand
        # A finer zoom will do somewhat better than the best coarse one.
        if best.sureness < max(self._at(1.0).sureness + demand.gain / 2, Zooms.PROMISING * demand.sureness):
            return None
        if len(best.sizes):
            for _ in range(Zooms.REFINEMENTS):
                if _is_within(best.fitting_zoom, Zooms.NEAR):
                    return None
                best = self._at(best.fitting_zoom)
            zoom, near = best.fitting_zoom, Zooms.NEAR
        else:
            if best.zoom != 1:
                beside = [self._at(best.zoom * Zooms.STEP**power) for power in (-0.5, 0.5)]
                best = max([best, *beside], key=lambda each: each.sureness)
            zoom, near = float(np.clip(best.zoom, 1 / Zooms.WIDEST, Zooms.WIDEST)), Zooms.NEAR_FOR_CLICKS
        is_taken = best.is_clearly_surer_than(self._at(1.0)) and not _is_within(zoom, near)
        return round(zoom, 2) if is_taken else None

    def _climbed(self) -> Evidence:
        """The surest of the coarse zooms. A far one is tried only if the way leads there, or nothing does."""
        start, steps = self._at(1.0), [1 / Zooms.STEP, Zooms.STEP]
        if self._whole.sureness >= Zooms.SIZES_TELL and len(self._whole.sizes):
            steps = [steps[self._whole.fitting_zoom > 1]]
        for step in steps:
            # To shrink costs little, and to enlarge much.
            is_tried_blindly = start.sureness < Zooms.LOST and (self._demand.is_thorough or step < 1)
            if self._at(step).sureness > start.sureness or is_tried_blindly:
                self._at(step**2)
        return max(self._tried.values(), key=lambda each: each.sureness)

    def _at(self, zoom: float) -> Evidence:
        near = [each for each in self._tried if abs(math.log(each / zoom)) < Zooms.SAME]
        if near:
            return self._tried[near[0]]
        plans = [
            replace(plan, planes=[unit[0]], zoom=zoom, tiles=[self._tile(plan, centre, zoom)])
            for plan, unit, centre in self._places
        ]
        found = (result.candidates for own in self._search(plans, _STEP).values() for result in own)
        self._tried[zoom] = Evidence.of(self._model, found, zoom)
        return self._tried[zoom]

    def _tile(self, plan: Plan, centre: np.ndarray, zoom: float) -> Tile:
        extent = np.array([plan.series.width, plan.series.height])
        sides = np.minimum(np.ceil(self._side / zoom / stretch_of(plan.aspect)), extent).astype(int)
        corner = np.rint(centre - sides / 2).clip(0, extent - sides).astype(int)
        return Tile(Window(*corner.tolist(), *sides.tolist()), _EVERYWHERE, plan.aspect)


def _fuller_tiles(results: Results, count: int) -> list[tuple[Plan, Unit, np.ndarray]]:
    """A few, spread over the half that has the most candidates, which are likeliest to show objects."""
    tiles = [
        (plan, unit, result.candidates[result.candidates["score"] >= Zooms.LEAST_SCORE])
        for plan, own in results.items()
        for unit, result in zip(plan.units, own, strict=True)
    ]
    # Among tiles with none, a fixed shuffle spreads the choice over the images.
    tiles = [tiles[at] for at in np.random.default_rng(0).permutation(len(tiles))]
    tiles.sort(key=lambda tile: -len(tile[2]))
    fuller = tiles[: max(len(tiles) // 2, count)]
    return fuller[:: max(1, len(fuller) // count)][:count]


def _busiest(centres: np.ndarray) -> np.ndarray:
    """The one nearest to their median."""
    return centres[np.linalg.norm(centres - np.median(centres, axis=0), axis=1).argmin()]


def _is_within(zoom: float, factor: float) -> bool:
    return 1 / factor < zoom < factor
