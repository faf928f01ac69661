"""Running the command as a user does."""

import csv
import subprocess
import sys

import pytest
from click.testing import CliRunner

from equisvm.cli import main


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def refusal(*arguments):
    """The one line of error that the command ends with."""
    lines = run(*arguments, status=1).stderr.splitlines()
    errors = [line for line in lines if line.startswith("error: ")]
    assert len(errors) == 1, lines
    return errors[0]


def start(*arguments, **keywords):
    """The command in a process of its own."""
    keywords = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | keywords
    return subprocess.Popen([sys.executable, "-m", "equisvm", *map(str, arguments)], **keywords)


def rows_of(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def files_of_at_most(size):
    """For `preexec_fn`: a disk that is full at this many bytes a file. Windows has no such limit."""
    resource = pytest.importorskip("resource")
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
