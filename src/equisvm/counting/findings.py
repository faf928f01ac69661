"""From a study to its figures, and to what a reader must be told about them."""

from equisvm.counting.comparison import Comparison
from equisvm.counting.config import Interval
from equisvm.counting.results import Counts, Total
from equisvm.counting.study import Study
from equisvm.counting.wording import listed
from equisvm.errors import some_of


def counts_of(study: Study, notes: list[str]) -> Counts:
    survey, comparison = study.survey, Comparison(study)
    groups = {name: part.totals() for name, part in study.groups.items()}
    regions = {name: study.polygon(number).totals() for number, name in enumerate(survey.polygons)}
    if lacking := [name for name, part in study.groups.items() if not part.all_classes]:
        notes.append(
            f"groups with too few checked plots for a count or a comparison ({len(lacking)}): "
            f"{some_of(lacking, 10)}. Each takes {Interval.FEWEST_PLOTS} or more. Check more plots."
        )
    if study.ungrouped:
        pieces, _ = survey.pieces(study.design.image, study.design.zone)
        names = [survey.piece_name(*piece) for piece in pieces if piece not in survey.members]
        notes.append(f"in the totals, but in no group ({len(names)}): {some_of(names, 10)}")
    single = [name for name, replicates in survey.replicates.items() if len(replicates) == 1]
    if single and len(groups) > 1:
        notes.append(
            f"groups with one replicate ({len(single)}): {some_of(single, 10)}. A difference with such a "
            "group holds for these images alone, and says nothing of other samples."
        )
    for label, unequal in comparison.unequal_errors().items():
        name = survey.classes[label]
        counted = [f"{_counted(groups[group][name])} in {group}" for group in (survey.groups[0], *unequal)]
        notes.append(
            f"the detector's error on '{name}' differs between groups: it counted {listed(counted)}. The "
            "corrected figures allow for that. Do not compare its own counts, and doubt its measurements."
        )
    differences = list(comparison.differences())
    return Counts(study.whole.totals(), regions, survey.areas(), groups, differences, study.unit)


def _counted(total: Total) -> str:
    return f"{total.detected:,} of about {total.estimate:,.0f}"
