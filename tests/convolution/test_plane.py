"""The detector's scores and tied weights are convolutions over groups."""

import numpy as np

from equisvm import convolve
from equisvm.convolution.plane import slot_scores
from equisvm.convolution.tying import TiedWeights
from equisvm.groups import Cyclic, Dihedral, Product


def test_each_slots_scores_are_a_convolution_over_the_translations():
    rng, (rows, columns) = np.random.default_rng(0), (11, 13)
    cells, templates = rng.normal(size=(rows, columns, 5)), rng.normal(size=(3, 4, 4, 5)).astype(np.float32)
    slots = rng.integers(3, size=(rows - 3, columns - 3))
    # A correlation is the convolution with the template turned by half.
    kernels = np.pad(templates[:, ::-1, ::-1], ((0, 0), (0, rows - 4), (0, columns - 4), (0, 0)))
    signal, kernels = cells.reshape(-1, 5).T, kernels.reshape(3, -1, 5).swapaxes(1, 2)
    by_slot = convolve(signal, kernels, Product(Cyclic(rows), Cyclic(columns)), channels=True)
    expected = np.choose(slots, by_slot.reshape(3, rows, columns)[:, 3:, 3:])
    np.testing.assert_allclose(slot_scores(cells, slots, templates), expected, atol=1e-4)


def test_tying_is_the_convolution_with_the_mean_over_a_subgroup():
    group = Dihedral(6)
    elements = group.elements()
    place = {element.tobytes(): number for number, element in enumerate(elements)}
    # A turn by half and a mirror commute, so the elements that undo themselves include such a subgroup.
    involutions = [each for each in elements if place[group.compose(each, each).tobytes()] == 0]
    subgroup = [
        each
        for each in involutions
        if group.compose(each, involutions[-1]).tobytes() == group.compose(involutions[-1], each).tobytes()
    ]
    assert len(subgroup) == 4
    ties = TiedWeights(
        [np.array([place[moved.tobytes()] for moved in group.compose(elements, each)]) for each in subgroup]
    )
    mean = np.isin(np.arange(12), [place[each.tobytes()] for each in subgroup]) / 4
    weights = np.random.default_rng(0).normal(size=12)
    np.testing.assert_allclose(
        ties.unfold(ties.fold(weights[None])[0])[0], convolve(weights, mean, group), atol=1e-6
    )
