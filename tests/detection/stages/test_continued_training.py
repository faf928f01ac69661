"""One more label leaves the other objects' copies and rows as they were."""

from dataclasses import replace

import numpy as np
from glyph_scenes import AIRCRAFT, glyph_scenes, judge

from equisvm.detection import config
from equisvm.detection.data.training_set import TrainingSet
from equisvm.detection.descriptors.hog import HogDescriptor
from equisvm.detection.options import Options
from equisvm.detection.training import copies
from equisvm.detection.training.one_class import train_class

TEMPLATES = Options(method="template")
CROPS = glyph_scenes(range(2), AIRCRAFT)
ALL_BUT_THE_FIRST = [replace(CROPS[0], labels=CROPS[0].labels[1:]), CROPS[1]]


def rows_by_key(data):
    hog = HogDescriptor(data.shape, data.symmetry, 1, None)
    drawn, rows = copies.along_objects(data, hog, config.Verifier.ERRORS, hog.dense, pasted_share=0.5)
    return dict(zip(drawn.keys.tolist(), rows, strict=True))


def test_rows_depend_on_the_object_and_the_seed_alone():
    fewer = TrainingSet.of(ALL_BUT_THE_FIRST, Options(), 1)
    before, after = rows_by_key(fewer), rows_by_key(fewer.continued(CROPS))
    assert before.keys() < after.keys()
    np.testing.assert_array_equal([after[key] for key in before], list(before.values()))
    reseeded = rows_by_key(replace(fewer, seed=1))
    assert not any(np.array_equal(reseeded[key], before[key]) for key in before)


def test_the_order_of_the_labels_changes_no_row():
    backwards = [replace(crop, labels=crop.labels[::-1]) for crop in CROPS[::-1]]
    first, second = (rows_by_key(TrainingSet.of(crops, Options(), 1)) for crops in (CROPS, backwards))
    np.testing.assert_array_equal([second[key] for key in first], list(first.values()))


def test_a_continued_training_describes_only_the_new_objects_copies(monkeypatch):
    data = replace(TrainingSet.of(ALL_BUT_THE_FIRST, Options(), 1), kept={})
    train_class(data, TEMPLATES, lambda *_: None)
    owners, seen = set(), copies.Copies.seen
    monkeypatch.setattr(
        copies.Copies, "seen", lambda part, *rest: owners.update(part.owner) or seen(part, *rest)
    )
    model = train_class(data.continued(CROPS), TEMPLATES, lambda *_: None).model
    assert owners == {0}
    assert judge(model, glyph_scenes([10, 11], AIRCRAFT)).f1 > 0.9
