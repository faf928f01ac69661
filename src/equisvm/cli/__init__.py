"""The `equisvm` command.

Each command imports the library inside its function, so that `--help` answers without numpy.
"""

import atexit
import gc
import importlib
import io
import os
import signal
import sys
import threading
from typing import Any

import click

from equisvm.cli.messages import say_error
from equisvm.errors import EquisvmError

_COMMANDS = ("demo", "label", "train", "detect", "audit", "count", "evaluate", "inspect", "convert")
_INTERRUPTED = 130


class _Commands(click.Group):
    """Finds each command in the module of its name, and turns a user's fault into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        return getattr(importlib.import_module(f"equisvm.cli.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        _stop_tidily_when_terminated(ctx)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # The reader has seen enough, and click leaves quietly.
        except EquisvmError as error:
            say_error(str(error))
        except OSError as error:
            say_error(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        except MemoryError:
            say_error("out of memory. Fewer --jobs need less.")
        except KeyboardInterrupt:
            say_error("interrupted.")
            ctx.exit(_INTERRUPTED)
        ctx.exit(1)


def _stop_tidily_when_terminated(context: click.Context) -> None:
    """Treat `kill` as Ctrl-C, so that half-written files are removed."""
    if threading.current_thread() is threading.main_thread():
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        context.call_on_close(lambda: signal.signal(signal.SIGTERM, before))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="equisvm", prog_name="equisvm")
def main() -> None:
    """Learn a detector for any angle from a few labelled images.

    \b
      equisvm label images/
      equisvm train labelled/ -o cars.safetensors
      equisvm detect cars.safetensors flight/ -o found.csv --draw pictures/
    """
    # Our threads use the cores. BLAS would start its own when numpy loads, and they spin while they wait.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    gc.set_threshold(200_000)  # Imports make many objects and no garbage, and each search of them is slow.
    atexit.register(gc.freeze)  # A last collection of numba's many objects would only delay the exit.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A pipe on Windows cannot hold every name.
