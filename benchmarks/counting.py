"""How often an audit's interval holds the true total, and how wide it is, with the truth as the user.

    python benchmarks/counting.py --shared DIR [--found DIR] [--draws N]
    python benchmarks/counting.py --invented 400
    python benchmarks/counting.py --hard
    python benchmarks/counting.py --million

--found keeps each task's detections, which are made if they are not there. --invented tries surveys that are
made up, on which the settings are chosen. --hard tries colonies and missed flocks.
--million times one large audit.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile
from command_cost import equisvm
from counting_surveys import DETECTORS, colony, flocks, invented, thinned_colony
from counting_tasks import in_plots, survey_of, with_odd_places
from detection_tasks import EVERY_TASK, Task
from scipy import stats
from tables import print_header, print_row

from equisvm.counting.design import Design
from equisvm.counting.estimator import correct
from equisvm.counting.plot_size import default_frame

PLOTS = 30
STOPS = (8, 12, 20, PLOTS)


def simulate(survey, truth, draws):
    """The share of intervals that hold, their width over that of uniform plots, and the share counted."""
    frame = default_frame(survey)
    (true,) = in_plots(frame, truth)
    design, rng, rows = Design.of(frame), np.random.default_rng(0), []
    for seed in range(draws):
        drawn = design.with_more(PLOTS, seed)
        total = correct(drawn, 0, true[drawn.drawn]).interval()
        uniform = rng.choice(true, min(PLOTS, len(true)), replace=False)
        plain = (
            2
            * stats.t.ppf(0.975, PLOTS - 1)
            * len(true)
            * uniform.std(ddof=1)
            * (1 / len(uniform) - 1 / len(true)) ** 0.5
        )
        rows.append(
            (total.low <= true.sum() <= total.high, total.high - total.low, plain, true[drawn.drawn].sum())
        )
    holds, width, plain, counted = np.mean(rows, axis=0)
    return holds, width / max(plain, 1), counted / true.sum()


def stopping_early(survey, truth, seeds):
    """(draws, stops, 2) whether the interval holds, and its half over the truth. NaN where none is given."""
    frame = default_frame(survey)
    design, (true,) = Design.of(frame), in_plots(frame, truth)
    rows = np.full((len(seeds), len(STOPS), 2), np.nan)
    for row, seed in zip(rows, seeds, strict=True):
        drawn = design.with_more(PLOTS, seed)
        for column, stop in enumerate(STOPS):
            if total := correct(drawn, 0, np.where(np.arange(PLOTS) < stop, true[drawn.drawn], np.nan)):
                _, low, high = total.interval()
                row[column] = low <= true.sum() <= high, (high - low) / 2 / true.sum()
    return rows


def keeping(survey, kept):
    return with_odd_places(
        replace(survey, found=survey.found[kept], zone_of_found=survey.zone_of_found[kept])
    )


def on_tasks(shared, folder, draws):
    print_header(
        "task",
        "objects checked",
        "holds",
        "width",
        "only scores from 0.5",
        "a quarter fails",
        "finds nothing",
    )
    for name in EVERY_TASK:
        survey, truth = survey_of(Task(shared, name), folder / f"{name}.csv")
        holds, width, counted = simulate(survey, truth, draws)
        others = (survey.is_detected, survey.found.image % 4 > 0, survey.found.image < 0)
        cells = ("{:.0%}, {:.2f}".format(*simulate(keeping(survey, kept), truth, draws)) for kept in others)
        print_row(name, f"{counted:.0%}", f"{holds:.0%}", f"{width:.2f}", *cells)


def on_invented(count):
    print_header("detector", "holds", "holds in the worst tenth", "median width", "widest")
    for detector in DETECTORS:
        rng = np.random.default_rng(0)
        holds, widths, _ = np.transpose(
            [simulate(*invented(detector, rng), 60) for _ in range(count // len(DETECTORS))]
        )
        print_row(detector, holds.mean(), np.percentile(holds, 10), np.median(widths), widths.max())


def on_hard_cases(folder):
    def missed(rng, contrast, looks=True):
        survey, truth = flocks(rng, folder / "site.png", contrast)
        return with_odd_places(survey) if looks else survey, truth

    cases = {
        "colonies, with fewer found the denser they are": colony,
        "colonies, with one found of those that touch": thinned_colony,
        "missed flocks, without the image's look": lambda rng: missed(rng, 1, looks=False),
        "missed flocks": lambda rng: missed(rng, 1),
        "missed flocks of 0.3 of the contrast": lambda rng: missed(rng, 0.3),
        "missed flocks that look like the ground": lambda rng: missed(rng, 0),
    }
    print_header("case", *(f"{stop} plots" for stop in STOPS))
    for name, case in cases.items():
        rng = np.random.default_rng(100)  # The settings were chosen on other surveys.
        rows = [stopping_early(*case(rng), range(40 * k, 40 * (k + 1))) for k in range(40)]
        print_row(name, *(f"{holds:.0%}, {half:.2f}" for holds, half in np.nanmean(rows, axis=(0, 1))))


def on_a_million(folder):
    side, rng = 17_408, np.random.default_rng(0)
    tiles = (np.full((512, 512), 90, np.uint8) for _ in range((side // 512) ** 2))
    tifffile.imwrite(
        folder / "site.tif", tiles, shape=(side, side), dtype="u1", tile=(512, 512), compression="zlib"
    )
    corners = rng.uniform(0, side - 12, (1_000_000, 2))
    rows = np.column_stack([rng.uniform(0.2, 1, len(corners)), corners, corners + 12])
    np.savetxt(
        folder / "found.csv",
        rows,
        "site.tif,cell,%.6f" + ",%.3f" * 4,
        header="image,label,score,xmin,ymin,xmax,ymax",
        comments="",
    )
    cost = equisvm("audit", folder / "found.csv", folder / "site.tif", "-o", folder / "audit")
    print(
        f"A million detections on {side**2 / 1e6:.0f} megapixels: {cost.seconds:.0f} s, "
        f"{cost.gigabytes:.2f} GB."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shared", type=Path)
    parser.add_argument("--found", type=Path)
    parser.add_argument("--draws", type=int, default=400)
    parser.add_argument("--invented", type=int)
    parser.add_argument("--hard", action="store_true")
    parser.add_argument("--million", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.shared:
            on_tasks(arguments.shared, arguments.found or Path(scratch), arguments.draws)
        if arguments.invented:
            on_invented(arguments.invented)
        if arguments.hard:
            on_hard_cases(Path(scratch))
        if arguments.million:
            on_a_million(Path(scratch))


if __name__ == "__main__":
    main()
