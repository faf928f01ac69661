"""The size of a pixel, wherever a file states it."""

import struct

import numpy as np
import pytest
import tifffile
from label_files import geotiff
from PIL import Image

from equisvm.images.raster import open_raster

METAMORPH = (
    '<MetaData><PlaneInfo><prop id="spatial-calibration-state" type="bool" value="{}"/>'
    '<prop id="spatial-calibration-x" type="float" value="0.325"/>'
    '<prop id="spatial-calibration-y" type="float" value="0.65"/>'
    '<prop id="spatial-calibration-units" type="string" value="um"/></PlaneInfo></MetaData>'
)


def tags(across, down, unit, description=None):
    return {
        "resolution": (across, down),
        "resolutionunit": unit,
        "description": description,
        "metadata": None,
    }


def ome(**sizes):
    return {"ome": True, "metadata": {f"PhysicalSize{name}": value for name, value in sizes.items()}}


@pytest.mark.parametrize(
    ("options", "micrometres"),
    [
        (tags(40000, 20000, "CENTIMETER"), (0.25, 0.5)),
        (tags(500, 500, "CENTIMETER"), (20, 20)),
        (tags(50800, 50800, "INCH"), (0.5, 0.5)),
        (tags(2, 4, "NONE", "ImageJ=1.54f\nunit=\\u00B5m\n"), (0.5, 0.25)),
        (tags(0.01, 0.01, "NONE", "ImageJ=1.54f\nunit=nanometers\n"), (0.1, 0.1)),
        (tags(2, 0.004, "NONE", "ImageJ=1.54f\nunit=micron\nyunit=nm\n"), (0.5, 0.25)),
        (tags(20000, 20000, "CENTIMETER", "ImageJ=1.54f\nunit=um\n"), (0.5, 0.5)),
        (tags(72, 72, "INCH", METAMORPH.format("on")), (0.325, 0.65)),
        (tags(72, 72, "INCH", "Aperio Image Library|MPP = 0.499"), (0.499, 0.499)),
        (ome(X=500, XUnit="nm", Y=0.25), (0.5, 0.25)),
        (ome(X=0.001, XUnit="mm"), (1, 1)),
        (tags(2, 4, "NONE", "ImageJ=1.54f\nunit=um\n") | {"extratags": [(274, "H", 1, 6)]}, (0.25, 0.5)),
        *((tags(dots, dots, "INCH"), None) for dots in (1, 72, 96, 300, 600)),
        *((tags(dots, dots, "CENTIMETER"), None) for dots in (1, 28.35, 37.8, 118.11)),
        (tags(72, 72, "INCH", METAMORPH.format("off")), None),
        (tags(300, 300, "INCH", "ImageJ=1.54f\nunit=inch\n"), None),
        (tags(1, 1, "NONE", "ImageJ=1.54f\nunit=pixel\n"), None),
        (ome(X=25400 / 72), None),
        (ome(X=264.583), None),
    ],
)
def test_the_scale_of_a_tiff(tmp_path, options, micrometres):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((20, 30), np.uint8), **options)
    size = open_raster(tmp_path / "a.tif").pixel_size()
    assert (size and (size.width * 1e6, size.height * 1e6)) == (micrometres and pytest.approx(micrometres))


@pytest.mark.parametrize(("dots", "metres"), [(96, None), (25400, 1e-6)])
def test_the_scale_of_a_png(tmp_path, dots, metres):
    Image.new("L", (30, 20)).save(tmp_path / "a.png", dpi=(dots, dots))
    size = open_raster(tmp_path / "a.png").pixel_size()
    assert (size and size.side) == (metres and pytest.approx(metres))


def test_a_degree_of_longitude_is_half_as_long_at_sixty_north(tmp_path):
    raster = open_raster(geotiff(tmp_path / "a.tif", crs="EPSG:4326", transform=(1e-6, 0, 10, 0, -1e-6, 60)))
    assert raster.pixel_size() == pytest.approx((0.0558, 0.1114), rel=1e-3)
    assert raster.pixel_size(stated=2.0) == (2, 2)


def test_the_scale_in_metamorphs_own_tags(tmp_path):
    """Its first tag is a list of keys, each with a value or the place of one.

    Its second has a row for each plane.
    """
    path, place = tmp_path / "a.tif", 4000
    stated = [3, 1, 4, place, 5, place, 6, place + 8]
    own = [(33628, "2I", 4, stated), (33629, "2I", 3, [0, 1, 2450000, 0, 2450000, 0])]
    tifffile.imwrite(path, np.ones((20, 30), np.uint8), extratags=own, metadata=None)
    content = path.read_bytes().replace(struct.pack("<HHI", 33629, 5, 3), struct.pack("<HHI", 33629, 5, 1))
    content = content.replace(struct.pack("<HHI", 33628, 5, 4), struct.pack("<HHI", 33628, 4, 4))
    path.write_bytes(content.ljust(place, b"\0") + struct.pack("<III", 13, 40, 3) + b"um\0")
    assert open_raster(path).pixel_size() == pytest.approx((0.325e-6, 0.325e-6))
