"""Imports run downward only. The floors are stated in pyproject.toml."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
LINT_IMPORTS = "from importlinter.cli import lint_imports_command; lint_imports_command()"


def lint_imports(folder):
    """The package in `folder` is found before the installed one."""
    command = [sys.executable, "-c", LINT_IMPORTS, "--no-cache", "--config", ROOT / "pyproject.toml"]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")


def test_imports_run_downward():
    done = lint_imports(ROOT / "src")
    assert done.returncode == 0, done.stdout + done.stderr


def test_an_upward_import_is_caught(tmp_path):
    shutil.copytree(ROOT / "src/equisvm", tmp_path / "equisvm", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "equisvm/groups/upward.py").write_text("import equisvm.solver\n")
    done = lint_imports(tmp_path)
    assert done.returncode == 1
    assert "equisvm.groups.upward -> equisvm.solver" in done.stdout
