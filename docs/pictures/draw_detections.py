"""Draw detections.jpg: the demo's detector on a scene that it has not seen.

python docs/pictures/draw_detections.py
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from equisvm.demo_scenes import draw_scene

with tempfile.TemporaryDirectory() as folder:
    Image.fromarray(draw_scene(200, width=900, height=340, cars=14).pixels).save(
        Path(folder, "scene.jpg"), quality=98
    )
    for command in ("demo --out .", "detect cars.safetensors scene.jpg -o scene.csv --draw drawn"):
        subprocess.run([sys.executable, "-m", "equisvm", *command.split()], cwd=folder, check=True)
    shutil.copy(Path(folder, "drawn/scene.jpg"), Path(__file__).with_name("detections.jpg"))
