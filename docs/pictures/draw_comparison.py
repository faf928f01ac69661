"""Draw comparison.svg: the figure of the study in counting.md.

python docs/pictures/draw_comparison.py
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

page = (Path(__file__).parents[1] / "counting.md").read_text(encoding="utf-8")
(study,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
with tempfile.TemporaryDirectory() as folder:
    subprocess.run([sys.executable, "-m", "equisvm", "demo"], cwd=folder, check=True)
    subprocess.run([sys.executable, "-c", study], cwd=folder, check=True)
    shutil.copy(Path(folder, "report-comparison.svg"), Path(__file__).with_name("comparison.svg"))
