"""The planes generated so far, with their dual variables and the weights that they add up to."""

from dataclasses import dataclass

import numpy as np

from . import kernels
from .ascent import sweep
from .planes import PLANE, joined, run_starts, worst_of_each
from .problem import Problem

# Copies beyond the k worst are often wanted a pass later, and a pass costs more than a plane.
_SPARE_COPIES = 2
_MOST_IDLE_ROUNDS = 2
# An example is worth searching again soon if its worst copy clears the margin by less than this share.
_NEAR = 0.2
# The multiplications that make a call of the compiled sweep worth the Python around it.
_WORK_PER_CALL = 1_000_000
_MOST_CALLS = 300


@dataclass(frozen=True)
class Search:
    """What the oracle found among some examples."""

    #: Violated planes that the working set lacks.
    planes: np.ndarray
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
        self.rows = np.zeros((0, problem.shape[1]), problem.dtype)

    @property
    def dual_objective(self) -> float:
        squared_norm = np.square(self.weights, dtype=np.float64).sum()
        return float((self.planes["dual"] * self.planes["offset"]).sum() - squared_norm / 2)

    def search(self, examples: np.ndarray) -> Search:
        """Ask the oracle about some examples, at the present weights."""
        wanted = self.n_worst + _SPARE_COPIES
        batches = [self.planes[:0]]
        for batch in self.problem.most_violated(self.weights, examples, self.n_worst):
            batch = batch.compress(batch["violation"] > -_NEAR * batch["offset"])
            batches.append(batch.take(worst_of_each(batch["example"], batch["violation"], wanted)))
        found = joined(batches)
        known = self.planes.compress(np.isin(self.planes["example"], examples))
        kernels.measure(known, self.rows, self.weights)
        # An approximate oracle may miss what it found before, so the known planes count too.
        both = joined([known, found])
        noise = 16 * np.finfo(self.weights.dtype).eps * (both["offset"] + np.abs(both["violation"]))
        noise[len(known) :] = 0
        order = np.lexsort((-both["violation"] - noise, both["copy"]))
        worst = order[run_starts(both["copy"][order])]
        worst = worst[both["violation"][worst] > 0]
        gap = self._loss(both.take(worst)) - (known["dual"] * known["violation"]).sum()
        return Search(both.take(worst[worst >= len(known)]), max(float(gap), 0.0), np.unique(both["example"]))

    def _loss(self, worst_planes: np.ndarray) -> float:
        """C Σ ξ, given one violated plane for each violated copy."""
        examples, violations = worst_planes["example"], worst_planes["violation"]
        counted = worst_of_each(examples, violations, self.n_worst)
        return (self.caps[examples[counted]] * violations[counted]).sum()

    def add(self, new: np.ndarray) -> None:
        """Take in new planes, and let go of those that have long had no weight."""
        idle_rounds = self.planes["idle_rounds"]
        idle_rounds[:] = np.where(self.planes["dual"] > 0, 0, idle_rounds + 1)
        planes = joined([self.planes.compress(idle_rounds <= _MOST_IDLE_ROUNDS), new])
        self.planes = planes.take(np.lexsort((planes["copy"], planes["example"])))
        self.rows, self.planes["row"] = self.problem.rows_of(self.planes)

    def optimise(self, tol: float) -> None:
        """Ascend until the relative gap over the held planes is about `tol`, or patience ends."""
        everything = awake = np.arange(len(self.planes))
        for _ in range(_MOST_CALLS if len(everything) else 0):
            gap, restless = self._sweep(awake)
            if gap > tol * self.dual_objective and len(restless):
                awake = restless
            elif len(awake) < len(everything):
                awake = everything
            else:
                break
        # Thousands of small steps leave rounding behind, and the gap holds only for w = Σ α ψ.
        self.weights[:] = 0
        kernels.add_up(self.planes, self.rows, self.weights)

    def _sweep(self, awake: np.ndarray) -> tuple[float, np.ndarray]:
        """Sweep some planes. Returns the gap among them, and those that may still want to move."""
        planes = self.planes.take(awake)
        bounds = np.append(run_starts(planes["example"]), len(planes))
        rounds = np.clip(_WORK_PER_CALL // (len(planes) * (self.rows.shape[1] + 200)), 1, 32)
        visits = self.rng.permuted(np.tile(np.arange(len(bounds) - 1), (rounds, 1)), axis=1)
        rest = np.empty(len(planes))
        gap, offered = sweep(planes, bounds, visits, self.caps, self.rooms, self.rows, self.weights, rest)
        for field in ("dual", "squared_norm"):
            self.planes[field][awake] = planes[field]
        return gap, awake[rest <= offered / 2]
