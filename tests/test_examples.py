"""The poster's experiments run, save their picture and show what the manual says of them."""

import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from drawn_shapes import letters

from equisvm.demo_scenes import save_scenes

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a script, and return the axes of its picture."""

    def run(name, *arguments):
        monkeypatch.syspath_prepend(EXAMPLES)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments), "-o", str(tmp_path / "picture.png")])
        figure = runpy.run_path(str(EXAMPLES / name), run_name="__main__")["figure"]
        assert plt.imread(tmp_path / "picture.png").std() > 0
        return figure.axes

    yield run
    plt.close("all")


def test_three_points_become_three_rings(run):
    regions = run("three_points.py")[-1].collections[0].get_array()
    assert len(np.unique(regions)) == 3
    assert np.mean(regions == np.rot90(regions)) > 0.98


def test_slots_beat_the_linear_kernel(run):
    curves = (line.get_data() for line in run("slot_kernel.py")[0].lines)
    linear, slot = (-np.trapezoid(precision, recall) for recall, precision in curves)
    assert slot > linear + 0.03


def test_grouping_costs_the_plain_learners_alone(run):
    errors, samples = ([line.get_ydata() for line in panel.lines] for panel in run("grouping.py"))
    for plain, invariant in (errors[:2], errors[2:]):
        assert plain[-1] > invariant[-1] + 2
    assert samples[3][-1] < 0.6 * samples[3][0]


@pytest.mark.filterwarnings("ignore::equisvm.CollapseWarning")
def test_objects_come_from_a_labelled_folder(run, tmp_path):
    save_scenes(tmp_path / "scenes", range(2), cars=4)
    assert len(run("slot_kernel.py", tmp_path / "scenes")[0].lines) == 2


def test_tracks_come_from_a_folder(run, tmp_path):
    for seed in range(2):
        images, names = letters(40, seed, names="LX")
        np.savez(tmp_path / f"{seed}.npz", images=images, labels=names == "L", track=(names == "L") - 1)
    assert run("grouping.py", tmp_path)[1].get_ylabel() == "selected, of 40 crops"


@pytest.mark.parametrize("name", ["slot_kernel.py", "grouping.py"])
def test_a_folder_without_data_is_named(run, name, tmp_path, capsys):
    with pytest.raises(SystemExit):
        run(name, tmp_path)
    assert tmp_path.name in capsys.readouterr().err
