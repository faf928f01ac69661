"""What a call costs, or a run of the `equisvm` command with its start-up."""

import json
import subprocess
import sys
import time
from dataclasses import dataclass

# A process starts with its parent's peak memory as its own, so a small one stands in between.
_MEASURE = """
import json, resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.run([sys.executable, "-m", "equisvm", *sys.argv[1:]], stdout=sys.stderr).returncode
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak / 1e9]))
sys.exit(status)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    gigabytes: float

    def __str__(self):
        return f"{self.cpu_seconds:.1f} CPU s, {self.gigabytes:.2f} GB"


def equisvm(*arguments, env=None):
    command = [sys.executable, "-c", _MEASURE, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    if done.returncode:
        sys.exit(done.stderr)
    return Cost(*json.loads(done.stdout))


def cpu_seconds(function, *arguments, **options):
    started = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - started, result
