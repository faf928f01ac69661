"""How often the interval of a difference holds, and how wide it is, with the labels as the user.

    python benchmarks/comparisons.py --shared DIR [--found DIR] [--draws N] [--splits]

--found keeps each task's detections, which are made if they are not there. --splits puts the images into two
groups at random, and counts how often a difference is claimed.
"""

import argparse
import csv
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from counting_tasks import in_plots, survey_of
from detection_tasks import Task
from tables import print_header, print_row

from equisvm.counting.comparison import Comparison
from equisvm.counting.design import Design
from equisvm.counting.plot_size import default_frame
from equisvm.counting.study import Study
from equisvm.io.group_table import Member

PLOTS = 40
STUDIES = (
    ("rbc-shapes", "spherocyte", ("mostly-normal", "spherocytic")),
    ("rbc-shapes", "spherocyte", ("mostly-normal", "spherocytic", "ovalocytic", "stomatocytic")),
    ("thermal-traffic", "bicycle", ("day", "night")),
    ("blood-cells", "Platelets", ("first", "second")),
)


def grouped(survey, names, group_of_image):
    members = {(image, 0): Member(group, str(image)) for image, group in enumerate(group_of_image)}
    return replace(survey, groups=names, members=members)


def audits(survey, truth, seeds):
    """The comparison of each draw, after the true count (classes, groups)."""
    frame = default_frame(survey)
    design, true = Design.of(frame), in_plots(frame, truth)
    yield np.array([np.bincount(frame.group, own) for own in true])
    for seed in seeds:
        drawn = design.with_more(PLOTS, seed)
        yield Comparison(Study(survey, drawn, true[:, drawn.drawn]))


def of_study(task, found, label, names, draws):
    with (task.folder / "groups.csv").open() as file:
        group_of = {row["image"]: row["group"] for row in csv.DictReader(file) if row["group"] in names}
    survey, truth = survey_of(task, found, list(group_of))
    survey = grouped(survey, names, group_of.values())
    true, *comparisons = audits(survey, truth, range(draws))
    shares, number = true / true.sum(axis=0), survey.classes.index(label)
    named, every, alone, totals, warned = [], [], [], [], []
    for comparison in comparisons:
        for each in (each for each in comparison.differences() if each.of == "share"):
            own = shares[survey.classes.index(each.label)]
            holds = each.low <= own[names.index(each.second)] - own[0] <= each.high
            every.append(holds)
            if (each.label, each.second) == (label, names[1]):
                named.append((holds, (each.high - each.low) / 2))
        for group, part in enumerate(comparison.study.groups.values()):
            for row, total in enumerate(part.totals().values()):
                totals.append(total.low <= true[row, group] <= total.high)
                alone.append(total.share.low <= shares[row, group] <= total.share.high)
        warned.append(names[1] in comparison.unequal_errors()[number])
    holds, half = np.mean(named, axis=0)
    parts = (f"{np.mean(each):.0%}" for each in (every, totals, alone, warned))
    print_row(
        task.name,
        len(names),
        label,
        f"{shares[number, 1] - shares[number, 0]:.2f}",
        f"{holds:.0%}",
        f"{half:.2f}",
        *parts,
    )


def of_splits(task, found, count):
    survey, truth = survey_of(task, found)
    rng, claims, clear = np.random.default_rng(0), {"share": [], "density": []}, []
    for seed in range(count):
        halves = rng.permutation(np.resize(["one", "other"], len(survey.images))).tolist()
        _, comparison = audits(grouped(survey, ("one", "other"), halves), truth, [seed])
        differences = list(comparison.differences())
        for of, own in claims.items():
            own.append([not each.low <= 0 <= each.high for each in differences if each.of == of])
        clear.append(any(each.is_clear for each in differences if each.of == "share"))
    cells = [f"{np.mean(own):.1%}, {np.mean(own, axis=0).max():.1%}" for own in claims.values()]
    print_row(task.name, *cells, f"{np.mean(clear):.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shared", type=Path, required=True)
    parser.add_argument("--found", type=Path)
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--splits", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.found or Path(scratch)
        if arguments.splits:
            print_header("task", "shares", "densities", "any share is called clear")
            for name in dict.fromkeys(name for name, _, _ in STUDIES):
                of_splits(Task(arguments.shared, name), folder / f"{name}.csv", arguments.draws)
            return
        print_header(
            "task",
            "groups",
            "class",
            "difference",
            "holds",
            "half width",
            "every class",
            "totals",
            "shares",
            "warned",
        )
        for name, label, groups in STUDIES:
            of_study(Task(arguments.shared, name), folder / f"{name}.csv", label, groups, arguments.draws)


if __name__ == "__main__":
    main()
