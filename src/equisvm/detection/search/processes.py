"""Processes that search tiles beside this one, since threads wait for each other in Python.

They are started as `python -m` of this module. `multiprocessing` would run the user's script again on Windows
and macOS, unless it had a `__main__` guard. A process gets pixels and reads no file, and it ends when its
input closes, however this one ends.
"""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any

from equisvm._threads import libraries_on_one_thread
from equisvm.detection.model import Model
from equisvm.detection.search.seams import TileResult, search_pixels


class Processes:
    """A tile goes to one that is idle. If none is, or it dies, the calling thread does the work itself."""

    def __init__(self) -> None:
        self._started: list[subprocess.Popen[bytes]] = []
        self._idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()

    def start(self, model: Model, count: int) -> None:
        # In a program that embeds Python, such as QGIS, the executable is that program.
        if count < 1 or not Path(sys.executable).name.lower().startswith("python"):
            return
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"}
        environment["OPENBLAS_NUM_THREADS"], content = "1", _as_bytes(model)
        with suppress(OSError):
            for _ in range(count):
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,  # Whatever fails there is done again here, and shows then.
                    env=environment,
                )
                self._started.append(process)
                threading.Thread(target=self._ask, args=(process, content), daemon=True).start()

    def search(self, model: Model, *task: Any) -> TileResult:
        """As `search_pixels`."""
        try:
            result = self._ask(self._idle.get_nowait(), _as_bytes(task))
        except Empty:
            result = None
        return result or search_pixels(model, *task)

    def close(self) -> None:
        for process in self._started:
            process.kill()
        for process in self._started:
            with suppress(OSError), process:  # It closes the pipes, and waits.
                pass

    def _ask(self, process: subprocess.Popen[bytes], question: bytes) -> TileResult | None:
        assert process.stdin and process.stdout
        try:
            _send(question, process.stdin)
            answer = pickle.load(process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            return None
        self._idle.put(process)
        return answer


def _as_bytes(message: object) -> bytes:
    return pickle.dumps(message, pickle.HIGHEST_PROTOCOL)


def _send(message: bytes, pipe: IO[bytes]) -> None:
    pipe.write(message)
    pipe.flush()


def _serve() -> None:
    questions, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not get among the answers.
    model = pickle.load(questions)
    _send(_as_bytes(None), answers)
    with libraries_on_one_thread():
        while True:
            _send(_as_bytes(search_pixels(model, *pickle.load(questions))), answers)


if __name__ == "__main__":
    _serve()
