import numpy as np
import pytest
from drawn_shapes import letters
from matplotlib.figure import Figure

from equisvm import HOG, EquivariantSVC, InvariantRanker, actions, plot_selected
from equisvm import transforms as T


@pytest.mark.parametrize("learner", [EquivariantSVC, InvariantRanker])
def test_a_selected_image_is_drawn_beside_its_example(learner):
    X, y = letters(4, seed=0, names="LT")
    model = learner(T.rotations(steps=4), HOG(cell=4), random_state=0).fit(X, y)
    sheet = plot_selected(model, X, Figure().subplots()).images[0].get_array()[..., 0]
    example, copy = model.selected_[0]
    shades = (X[example] - X.min()) / np.ptp(X)
    np.testing.assert_allclose(sheet[:16, :16], shades, atol=1e-6)
    np.testing.assert_allclose(sheet[:16, 22:38], np.rot90(shades, -copy), atol=1e-6)


def test_selected_points_are_drawn_where_they_lie():
    X = np.array([[1.0, 0], [-1, 0]])
    model = EquivariantSVC(T.rotations(degrees=60, steps=5, on=actions.Points()), kernel="linear", C=100)
    drawn = plot_selected(model.fit(X, [0, 1]), X, Figure().subplots()).collections[1].get_offsets()
    np.testing.assert_allclose(np.abs(drawn), np.tile([0.5, 0.75**0.5], (len(model.selected_), 1)))


def test_other_inputs_are_drawn_as_pairs():
    X = np.eye(5)
    model = EquivariantSVC(T.from_functions([np.positive, lambda X: X / 2])).fit(X, [0, 1, 0, 1, 1])
    drawn = plot_selected(model, X, Figure().subplots()).collections[0].get_offsets()
    np.testing.assert_array_equal(drawn, model.selected_)
    with pytest.raises(ValueError, match="fitted on 5"):
        plot_selected(model, X[:3])
