"""The manual builds, its code runs, and it leaves out no public name and no option."""

import inspect
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from sphinx.util.inventory import InventoryFile

import equisvm
from equisvm.cli import main

ROOT = Path(__file__).parents[1]
PYTHON_BLOCK = re.compile(r"^ *```python\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def python_blocks(page):
    """Each is padded to its place in the page, so that a traceback gives the page's line."""
    text = page.read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, block.start(1)) + textwrap.dedent(block[1])
        for block in PYTHON_BLOCK.finditer(text)
    ]


@pytest.mark.parametrize(
    "page", list(filter(python_blocks, PAGES)), ids=lambda page: page.relative_to(ROOT).as_posix()
)
def test_the_code_of_a_page_runs(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    blocks = python_blocks(page)
    if any("equisvm-demo" in block for block in blocks):
        (tmp_path / "equisvm-demo").symlink_to(request.getfixturevalue("demo").folder)
    namespace = {"__name__": "__main__"}
    for block in blocks:
        exec(compile(block, page, "exec"), namespace)


def public_names(module):
    for name in module.__all__:
        member = getattr(module, name)
        if inspect.ismodule(member):
            yield from public_names(member)
        else:
            yield f"{module.__name__}.{name}"


def test_the_manual_builds_without_warnings_and_has_every_public_name(tmp_path):
    command = [sys.executable, "-m", "sphinx", "-W", "--quiet", ROOT / "docs", tmp_path]
    built = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert built.returncode == 0, built.stderr
    inventory = InventoryFile.loads((tmp_path / "objects.inv").read_bytes(), uri="").data
    documented = {name for kind, names in inventory.items() if kind.startswith("py:") for name in names}
    assert set(public_names(equisvm)) - documented == set()


@pytest.mark.parametrize("name", main.list_commands(None))
def test_every_option_is_in_the_manual(name):
    sections = (ROOT / "docs/commands.md").read_text(encoding="utf-8").split("\n## ")
    text = "".join(section for section in sections if section.startswith((name, "Options")))
    options = {option for parameter in main.get_command(None, name).params for option in parameter.opts}
    assert {option for option in options if option[0] == "-"} <= set(re.findall(r"--?\w[\w-]*", text))
