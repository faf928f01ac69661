"""Accuracy of the learners, each beside the same model without transforms and with plain augmentation.

    python benchmarks/learners.py --shared DIR [TASK[:MODEL] ...]

Each model is trained on one thread, in a process of its own so that its peak memory is its own.
"""

import argparse
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from learners_tasks import TASKS
from threadpoolctl import threadpool_limits

SLOW_TASKS = ("mnist-all", "mnist-turned", "leaves-every-start")


def measure(root: Path, task_name: str, model_name: str, verbose: bool) -> str:
    task = TASKS[task_name]
    train, test = task.load(root)
    model = task.models[model_name].set_params(n_jobs=1, random_state=0, verbose=verbose)
    tracks = {} if train.tracks is None else {"tracks": train.tracks}
    with threadpool_limits(1):
        started = time.process_time()
        model.fit(train.X, train.y, **tracks)
        seconds = time.process_time() - started
        figure = task.judge(model, test)
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    cells = task_name, model_name, figure, f"{len(model.selected_):,}", f"{seconds:.1f}", f"{gigabytes:.2f}"
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--shared",
        type=Path,
        required=True,
        metavar="DIR",
        help="the folder that holds data/ and benchmarks/",
    )
    parser.add_argument(
        "runs", nargs="*", help=f"of {', '.join(TASKS)}; by default all but the three slow ones"
    )
    parser.add_argument("--verbose", action="store_true", help="print each pass of the solver")
    options = parser.parse_args()
    runs = [run.partition(":") for run in options.runs or TASKS if options.runs or run not in SLOW_TASKS]
    for task, _, model in runs:
        if task not in TASKS or (model and model not in TASKS[task].models):
            parser.error(f"there is no {task}:{model}")
    print("| task | model | result | selected copies | CPU s to train | peak GB |\n|---|---|---|---|---|---|")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for task, _, only in runs:
            for model in [only] if only else TASKS[task].models:
                print(pool.submit(measure, options.shared, task, model, options.verbose).result(), flush=True)


if __name__ == "__main__":
    main()
