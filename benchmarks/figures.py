"""Measure the manual's tables again, and write them in their places.

    python benchmarks/figures.py --shared DIR [WORD]...

A table in docs/figures stands between a comment that holds its command and `<!-- end -->`. With words, only
the commands that have one of them are run. All of them take some hours. A colon after a command, and the
names of some columns, keep only those.
"""

import argparse
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[1]
TABLE = re.compile(r"<!-- (benchmarks/.+?) -->\n.*?<!-- end -->", re.DOTALL)


@cache  # The README repeats a table.
def measured(command, shared):
    print(command, flush=True)
    words = [shared.absolute() if word == "DIR" else word for word in command.split()]
    return subprocess.check_output([sys.executable, *words], cwd=ROOT, encoding="utf-8").strip()


def table_for(request, shared):
    command, _, columns = request.partition(": ")
    table = measured(command, shared)
    if not columns:
        return table
    rows = [line.split("|")[1:-1] for line in table.splitlines()]
    kept = [rows[0].index(f" {name} ") for name in columns.split(", ")]
    return "\n".join(f"|{'|'.join(row[index] for index in kept)}|" for row in rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shared", type=Path, required=True)
    parser.add_argument("word", nargs="*", default=[""])
    arguments = parser.parse_args()
    for page in [*sorted((ROOT / "docs/figures").glob("*.md")), ROOT / "README.md"]:
        for command in TABLE.findall(page.read_text(encoding="utf-8")):
            if any(word in command for word in arguments.word):
                table = f"<!-- {command} -->\n\n{table_for(command, arguments.shared)}\n\n<!-- end -->"
                text = page.read_text(encoding="utf-8")
                page.write_text(
                    TABLE.sub(lambda old, c=command, new=table: new if old[1] == c else old[0], text),
                    encoding="utf-8",
                )


if __name__ == "__main__":
    main()
