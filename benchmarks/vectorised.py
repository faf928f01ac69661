"""Whether the detector's hot loops compile to vector instructions on this processor.

    python benchmarks/vectorised.py

It trains and runs a detector with an empty cache, and counts the packed arithmetic in each loop.
"""

import os
import re
import sys
import tempfile
from importlib import import_module

HOT_LOOPS = {
    "features.hog": ("_strongest_gradient", "_subtract", "_vote", "_spread", "_pool_squares"),
    "features.slots": ("_pool", "_score"),
    "features.codes": ("_pool",),
    "actions.patches": ("_locate", "_blend_bytes", "_blend_floats"),
    "detection.geometry.pyramid": ("_tone",),
    "detection.descriptors.hog": ("_fill",),
    "solver.kernels": ("violation", "add_plane"),
}
# AVX on registers of 256 or 512 bits, and NEON on four floats.
PACKED = re.compile(
    r"\bv(?:add|sub|mul|div|max|min|fn?m(?:add|sub)\d+)ps\b.*%[yz]mm|\bf(?:add|sub|mul|mla)\b.*\.4s"
)


def main():
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache  # Code that is loaded from a cache cannot be inspected.
        from equisvm import Detector
        from equisvm.demo_scenes import draw_scene

        scene = draw_scene(0)
        Detector().fit([scene.pixels], [scene.oriented]).detect(draw_scene(1).pixels)
    counts = {
        f"{module}.{name}": len(PACKED.findall("\n".join(loop.inspect_asm().values())))
        for module, names in HOT_LOOPS.items()
        for name in names
        if (loop := getattr(import_module(f"equisvm.{module}"), name)).signatures
    }
    print("| loop | packed float32 instructions |\n|---|---|")
    print(*(f"| `{name}` | {count} |" for name, count in counts.items()), sep="\n")
    if scalar := [name for name, count in counts.items() if not count]:
        sys.exit(f"not vectorised: {', '.join(scalar)}")


if __name__ == "__main__":
    main()
