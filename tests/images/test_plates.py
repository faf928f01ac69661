"""Files that are the channels of one image, by the names that instruments give them."""

import numpy as np
import pytest
import tifffile

from equisvm import EquisvmError
from equisvm.images.image import open_image
from equisvm.images.inventory import take_inventory
from equisvm.images.raster import open_raster
from equisvm.images.series import Plane

GUID = "0E1D2C3B-4A59-6877-8695-A4B3C2D1E0F"


def save(folder, names, shape=(20, 30)):
    """Each file is filled with its number."""
    for number, name in enumerate(names, 1):
        tifffile.imwrite(folder / name, np.full(shape, number, np.uint8))
    return [folder / name for name in names]


@pytest.mark.parametrize(
    ("pattern", "well", "field"),
    [
        ("Plate1_B03_s2_w{}.TIF", "B03", 2),
        ("Plate1_B3_s2_w{0}Dye{0}.TIF", "B03", 2),
        ("Plate1_B03_w{}_s2.TIF", "B03", 2),
        ("Plate 1_B03_w{}.TIF", "B03", None),
        ("p_B03_s12_w{0}" + GUID + "{0}.tif", "B03", 12),
        ("r02c03f04p01-ch{}sk1fk1fl1.tiff", "B03", 4),
        ("r02c03f04-ch{}.tif", "B03", 4),
        ("scan_B03f05d{}.TIF", "B03", 5),
        ("p_B03_T0001F002L01A0{0}Z01C0{0}.tif", "B03", 2),
        ("B - 3(fld 2 wv Cy{0} - Cy{0}).tif", "B03", 2),
        ("B3--W00015--P00002--Z00000--T00000--Dye{}.tif", "B03", 2),
        ("B3_01_{0}_2_Dye {0}_001.tif", "B03", 2),
        ("run_w{0}Dye{0}_s3_t1.TIF", None, 3),
        ("Series004_ch0{}.tif", None, None),
    ],
)
def test_the_channels_of_a_field_are_one_image(tmp_path, pattern, well, field):
    files = save(tmp_path, [pattern.format(channel) for channel in (1, 2)])
    inventory = take_inventory([tmp_path])
    (image,) = inventory.images
    assert (image.path, image.series[0].well, image.series[0].field) == (files[0], well, field)
    assert open_raster(image).read()[0][0, 0].tolist() == [1, 2]
    assert "Grouped 2 files into 1 image" in inventory.grouping()
    assert (image.named_band, take_inventory([files[1]]).images[0].named_band) == (None, 2)


@pytest.mark.parametrize(
    "names",
    [
        ["plot_w1.tif", "plot_w2.tif"],
        ["A01_s1.tif", "A01_s2.tif"],
        ["rich1.tif", "rich2.tif"],
        ["mouse_c1.tif", "mouse_c2.tif"],
    ],
)
def test_other_numbers_are_other_images(tmp_path, names):
    assert save(tmp_path, names) == take_inventory([tmp_path]).paths


def test_files_in_colour_are_whole_images(tmp_path):
    assert save(tmp_path, ["A01_w1.tif", "A01_w2.tif"], (20, 30, 3)) == take_inventory([tmp_path]).paths


def test_depths_join_and_times_and_thumbnails_do_not(tmp_path):
    names = [
        f"r01c01f01p0{depth}-ch{channel}sk{time}.tiff"
        for time in (1, 2)
        for depth in (1, 2, 3)
        for channel in (2, 10)
    ]
    save(tmp_path, [*names, "r01c01f01p01-ch2sk1_thumb.tiff"])
    inventory = take_inventory([tmp_path])
    assert list(inventory.passed_over.values()) == ["thumbnails"]
    assert [image.series[0].depths for image in inventory.images] == [3, 3]
    assert open_raster(inventory.images[1], None, Plane(depth=2)).read()[0][0, 0].tolist() == [11, 12]


def test_a_missing_channel_does_not_give_the_next_its_number(tmp_path):
    files = save(tmp_path, ["A01_s1_w1.tif", "A01_s1_w2.tif", "A02_s1_w2.tif"])
    with pytest.raises(EquisvmError, match="lacks the file of its channel w1"):
        open_image(files[2])


def test_what_cellpose_and_ilastik_leave_is_not_searched(tmp_path):
    endings = ["", "_cp_masks", "_flows", "_dP", "_outlines", "_Probabilities", "_Simple Segmentation"]
    files = save(tmp_path, [f"A01_s1_w1{ending}.tif" for ending in endings] + ["alone_flows.tif"])
    inventory = take_inventory([tmp_path])
    assert (inventory.paths, len(inventory.images[0].files)) == ([files[0], files[-1]], 1)
