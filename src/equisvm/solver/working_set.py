"""The planes generated so far, with their dual variables and the weights that they add up to."""

from dataclasses import dataclass

import numpy as np

from . import interior, kernels
from .ascent import sweep
from .planes import PLANE, joined, run_starts, worst_of_each
from .problem import Problem
from .rows import GramRows, mean_length

# An example is worth searching again soon if its worst copy clears the margin by less than this share.
_NEAR = 0.2
# The multiplications that make a call of the compiled sweep worth the Python around it.
_WORK_PER_CALL = 1_000_000
_MOST_CALLS = 300


@dataclass(frozen=True)
class Search:
    """What the oracle found among some examples."""

    #: These examples' share of the duality gap.
    gap: float
    #: The examples that are violated or nearly so.
    near: np.ndarray


class WorkingSet:
    def __init__(self, problem: Problem, C: float, n_worst: np.ndarray, rng: np.random.Generator) -> None:
        self.problem, self.n_worst, self.rng = problem, n_worst, rng
        self.rooms = C * np.asarray(problem.example_weights, dtype=np.float64)
        self.caps = self.rooms / n_worst
        self.weights = np.zeros(problem.shape, problem.dtype)
        self.planes = np.zeros(0, PLANE)
        self.rows = problem.rows_of(self.planes)[0]
        self._wariness, self._spent = 1, 0
        """The multiplications of the ascent since it last arrived, or leapt."""

    @property
    def dual_objective(self) -> float:
        if isinstance(self.rows, GramRows):
            squared_norm = kernels.weighted_leads(self.planes, self.rows, self.weights)
        else:
            squared_norm = np.square(self.weights, dtype=np.float64).sum()
        return float((self.planes["dual"] * self.planes["offset"]).sum() - squared_norm / 2)

    def resume(self, planes: np.ndarray) -> None:
        """Hold these planes, with their dual variables shrunk as far as this problem's bounds ask."""
        planes = planes.compress(self.rooms[planes["example"]] > 0)
        planes = planes.take(np.lexsort((planes["copy"], planes["example"])))
        examples, of_copy = planes["example"], np.unique(planes["copy"], return_inverse=True)[1]
        for groups, bounds in ((of_copy, self.caps[examples]), (examples, self.rooms[examples])):
            planes["dual"] *= bounds / np.maximum(np.bincount(groups, planes["dual"])[groups], bounds)
        planes["squared_norm"] = planes["idle_rounds"] = 0
        self.rooms = np.maximum(self.rooms - np.bincount(examples, planes["dual"], len(self.rooms)), 0)
        self.planes = planes
        self.rows, self.planes["row"] = self.problem.rows_of(planes)
        self._add_up()

    def generate(self, examples: np.ndarray) -> Search:
        """Ask the oracle about some examples, at the present weights, and take in what it finds."""
        self.planes["idle_rounds"] = np.where(self.planes["dual"] > 0, 0, self.planes["idle_rounds"] + 1)
        return self._take_in(self._ask_oracle(examples), examples)

    def review(self) -> Search:
        """Look for worse outputs of the held copies alone."""
        held = self.planes.take(run_starts(self.planes["copy"]))
        found = self.problem.worst_outputs(self.weights, held, self.rows)
        return self._take_in(found, np.unique(held["example"]))

    def _take_in(self, found: np.ndarray, examples: np.ndarray) -> Search:
        known = np.flatnonzero(np.isin(self.planes["example"], examples))
        near = np.union1d(found["example"], self.planes["example"][known])
        self._measure(known)
        self._add(found, known)
        # The gap is read from the held planes. They include what an approximate oracle found before and
        # has now missed, and their rounding is that of the ascent, which can therefore close it.
        self._measure(np.flatnonzero(np.isnan(self.planes["violation"])))
        held = self.planes.compress(np.isin(self.planes["example"], examples))
        worst = held.take(_worst_copies(held, self.n_worst))
        gap = (self.caps[worst["example"]] * worst["violation"]).sum() - (
            held["dual"] * held["violation"]
        ).sum()
        return Search(max(float(gap), 0.0), near)

    def _ask_oracle(self, examples: np.ndarray) -> np.ndarray:
        batches, wanted = [self.planes[:0]], self.n_worst + self.problem.spare_copies
        for batch in self.problem.most_violated(self.weights, examples, wanted):
            batch = batch.compress(batch["violation"] > -_NEAR * batch["offset"])
            batches.append(batch.take(worst_of_each(batch["example"], batch["violation"], wanted)))
        return joined(batches)

    def _measure(self, indices: np.ndarray) -> None:
        planes = self.planes.take(indices)
        kernels.measure(planes, self.rows, self.weights)
        self.planes["violation"][indices] = planes["violation"]

    def _add(self, found: np.ndarray, known: np.ndarray) -> None:
        """Take in the planes that are worse than the known ones, and drop those that have long been idle."""
        both = joined([self.planes.take(known), found])
        # A plane that is found again must lose to itself, in spite of rounding.
        noise = 16 * np.finfo(self.weights.dtype).eps * (found["offset"] + np.abs(found["violation"]))
        both["violation"][len(known) :] -= noise
        worst = _worst_copies(both, self.n_worst + self.problem.spare_copies)
        self.planes["idle_rounds"][known[worst[worst < len(known)]]] = 0
        new = both.take(worst[worst >= len(known)])
        new["violation"] = np.nan
        planes = joined([self.planes.compress(self.planes["idle_rounds"] <= self.problem.patience), new])
        self.planes = planes.take(np.lexsort((planes["copy"], planes["example"])))
        self.rows, self.planes["row"] = self.problem.rows_of(self.planes)

    def optimise(self, tol: float) -> None:
        """Ascend until the relative gap over the held planes is about `tol`, or patience ends."""
        everything = awake = np.arange(len(self.planes))
        reached = self.dual_objective
        for _ in range(_MOST_CALLS if len(everything) else 0):
            gap, restless = self._sweep(awake)
            if gap > tol * self.dual_objective and len(restless):
                awake = restless
                if self._spent > self._wariness * interior.cost(
                    min(len(everything), interior.MOST_PLANES), mean_length(self.rows)
                ):
                    before = self.dual_objective
                    self._leap()
                    # One that gains less than the ascent did in the same time is not soon tried again.
                    self._wariness = (
                        1 if self.dual_objective - before > before - reached else 4 * self._wariness
                    )
                    awake, self._spent, reached = everything, 0, self.dual_objective
            elif len(awake) < len(everything):
                awake = everything
            else:
                self._spent = 0
                break
        self._add_up()

    def _add_up(self) -> None:
        # Thousands of small steps leave rounding behind, and the gap holds only for w = Σ α ψ.
        self.weights[:] = 0
        kernels.add_up(self.planes, self.rows, self.weights)

    def _leap(self) -> None:
        """Solve exactly for the examples that are nearest to changing, or for all if they are few."""
        planes = self.planes
        kernels.measure(planes, self.rows, self.weights)
        starts, examples = run_starts(planes["example"]), planes["example"]
        lengths = np.diff(starts, append=len(planes))
        # An example at rest has each plane at a bound, and on the side of it that its violation asks for.
        is_full = (planes["dual"] >= self.caps[examples] * (1 - 1e-9)) & (planes["violation"] > 0)
        is_empty = (planes["dual"] == 0) & (planes["violation"] < 0)
        rest = np.minimum.reduceat(np.abs(planes["violation"]) * np.where(is_full | is_empty, 1, -1), starts)
        order = np.argsort(np.where(rest < 0, -self.rng.random(len(rest)), rest))
        chosen = np.isin(examples, examples[starts[order[np.cumsum(lengths[order]) <= interior.MOST_PLANES]]])
        if not chosen.any():
            return
        own, before = planes.compress(chosen), self.dual_objective
        budgets = self.caps * self.n_worst
        planes["dual"][chosen] = interior.best_duals(
            own, self.rows, self.caps[own["example"]], budgets[own["example"]]
        )
        self._add_up()
        if not self.dual_objective >= before:
            planes["dual"][chosen] = own["dual"]
            self._add_up()
        self.rooms = np.maximum(budgets - np.bincount(examples, planes["dual"], len(budgets)), 0)

    def _sweep(self, awake: np.ndarray) -> tuple[float, np.ndarray]:
        """Sweep some planes. Returns the gap among them, and those that may still want to move."""
        planes = self.planes.take(awake)
        bounds = np.append(run_starts(planes["example"]), len(planes))
        rounds = np.clip(_WORK_PER_CALL // (len(planes) * (mean_length(self.rows) + 200)), 1, 32)
        self._spent += int(rounds) * len(planes) * 3 * (mean_length(self.rows) + 200)
        visits = self.rng.permuted(np.tile(np.arange(len(bounds) - 1), (rounds, 1)), axis=1)
        rest = np.empty(len(planes))
        # Where reading is free and a step is dear, a visit takes only its best steps, and goes past the best.
        pace = (0.85, 1.4) if isinstance(self.rows, GramRows) else (0.25, 1.0)
        gap, offered = sweep(
            planes, bounds, visits, self.caps, self.rooms, self.rows, self.weights, rest, *pace
        )
        for field in ("dual", "squared_norm"):
            self.planes[field][awake] = planes[field]
        return gap, awake[rest <= offered / 2]


def _worst_copies(planes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The indices of the worst plane of each of the counts[i] worst violated copies of each example i."""
    violated = np.flatnonzero(planes["violation"] > 0)
    order = violated[np.lexsort((-planes["violation"][violated], planes["copy"][violated]))]
    worst = order[run_starts(planes["copy"][order])]
    return worst[worst_of_each(planes["example"][worst], planes["violation"][worst], counts)]
