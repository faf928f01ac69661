"""Files that say that 0 is white. That may be how the specimen looks, or only how someone liked to see it."""

from dataclasses import replace

from equisvm.detection.config import Zooms
from equisvm.detection.model import Model
from equisvm.detection.search.plan import Plan
from equisvm.detection.search.zooms import Evidence, Search

NOTE = "it has an inverting lookup table, and is searched the way round in which the model is surer"


def the_right_way_round(model: Model, plans: list[Plan], search: Search) -> dict[Plan, Plan]:
    """Those that are better searched with black and white exchanged, and each one's plan for that."""
    doubtful = [plan for plan in plans if plan.series.white_is_zero and plan.tiles]
    units = [(plan, unit) for plan in doubtful for unit in plan.units]
    if not units:
        return {}
    tried = [
        replace(plan, planes=[plane], tiles=[tile])
        for plan, (plane, tile) in units[:: -(-len(units) // Zooms.MOST_TILES)]
    ]

    def evidence(trials: list[Plan]) -> Evidence:
        results = search(trials, "Trying black for white").values()
        return Evidence.of(model, (each.candidates for own in results for each in own), 1.0)

    if not evidence(list(map(_inverted, tried))).is_clearly_surer_than(evidence(tried)):
        return {}
    return {plan: _inverted(plan) for plan in doubtful}


def _inverted(plan: Plan) -> Plan:
    return replace(plan, image=plan.image.inverted())
