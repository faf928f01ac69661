"""How often an audit's interval holds the true total, and how wide it is, with the truth as the user.

    python benchmarks/counting.py --shared DIR [--found DIR] [--draws N]
    python benchmarks/counting.py --invented 400
    python benchmarks/counting.py --million

--found keeps each task's detections, which are made if they are not there. --invented tries surveys that are
made up, on which the settings are chosen. --million times one large audit.
"""

import argparse
import csv
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile
from command_cost import equisvm
from counting_surveys import DETECTORS, invented
from detection_tasks import EVERY_TASK, Task
from scipy import stats
from tables import print_header, print_row

from equisvm.counting.design import Design
from equisvm.counting.estimator import estimate
from equisvm.counting.gathering import gather
from equisvm.counting.plot_size import default_frame
from equisvm.counting.survey import Found

PLOTS = 30


def simulate(survey, truth, draws):
    """The share of intervals that hold, their width over that of uniform plots, and the share counted."""
    frame = default_frame(survey)
    objects = Found(truth[:, 0].astype(int), truth[:, 0], truth[:, 0], np.tile(truth[:, 1:], 2))
    true = np.bincount(frame.plots_at(objects, 0), minlength=len(frame)).astype(float)
    design, rng, rows = Design.of(frame), np.random.default_rng(0), []
    for seed in range(draws):
        drawn = design.with_more(PLOTS, seed)
        total = estimate(drawn, 0, true[drawn.drawn])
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


def of_task(task, found):
    names = (task.folder / "test.txt").read_text().split()
    images = [task.images / name for name in names]
    if not found.exists():
        model = found.with_suffix(".safetensors")
        equisvm("train", task.data, "--only", task.folder / "few.txt", "-o", model, *task.options)
        equisvm("detect", model, *images, "--threshold", 0, "-o", found)
    survey, _ = gather(found, images, 0.5, (), None, None)
    numbers = {Path(name).name: number for number, name in enumerate(names)}
    with (task.folder / "truth.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["ignore"] == "0"]
    middles = [
        [numbers[Path(r["image"]).name], *((float(r[f"{k}min"]) + float(r[f"{k}max"])) / 2 for k in "xy")]
        for r in rows
    ]
    return survey, np.array(middles)


def keeping(survey, kept):
    return replace(survey, found=survey.found[kept], zone_of_found=survey.zone_of_found[kept])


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
        survey, truth = of_task(Task(shared, name), folder / f"{name}.csv")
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
    parser.add_argument("--million", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.shared:
            on_tasks(arguments.shared, arguments.found or Path(scratch), arguments.draws)
        if arguments.invented:
            on_invented(arguments.invented)
        if arguments.million:
            on_a_million(Path(scratch))


if __name__ == "__main__":
    main()
