"""What scikit-learn and its users expect of an estimator."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from drawn_shapes import arrows, letters, words
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from user_problems import Multiclass

from equisvm import (
    HOG,
    ChainSVM,
    EquivariantLocalizer,
    EquivariantSVC,
    EquivariantSVR,
    InvariantRanker,
    PoseRegressor,
    StructuredSVM,
    actions,
)
from equisvm import transforms as T

TURNS = T.rotations(degrees=10, steps=3, on=actions.Points())


def excused_checks(estimator):
    return {
        "check_sample_weight_equivalence_on_dense_data": (
            "It wants seven digits, and the solver stops at a relative gap. "
            "test_a_sample_weight_of_two_is_a_repeated_row asks the same within that gap."
        )
    }


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@estimator_checks.parametrize_with_checks(
    [
        EquivariantSVC(),
        EquivariantSVC(kernel="linear"),
        # Some checks use unscaled data, on which this kernel takes every pass that it is allowed.
        EquivariantSVC(kernel="poly", degree=2, max_iter=20),
        EquivariantSVC(kernel="slot", n_slots=2),
        EquivariantSVC(probability=True),
        EquivariantSVR(),
        InvariantRanker(),
    ],
    expected_failed_checks=excused_checks,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "estimator", [ChainSVM(), PoseRegressor(), EquivariantLocalizer(), HOG(), StructuredSVM(Multiclass(3))]
)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_estimator_cloneable,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_do_not_raise_errors_in_init_or_set_params,
        estimator_checks.check_mixin_order,
        estimator_checks.check_set_params,
        estimator_checks.check_valid_tag_types,
    ],
)
def test_the_checks_that_need_no_table_of_rows(estimator, check):
    """The others feed rows and labels, which are not sequences, crops or a user's own outputs."""
    check(type(estimator).__name__, estimator)


def blobs(n_classes=3):
    return make_blobs(60, centers=[[4, 0], [-2, 3], [-2, -3]][:n_classes], random_state=0)


LEARNERS = {
    "classifier": (EquivariantSVC(TURNS), blobs),
    "searching classifier": (EquivariantSVC(T.rotations(degrees=10, on=actions.Points()), tol=0.05), blobs),
    "ranker": (InvariantRanker(TURNS), lambda: blobs(2)),
    "structured": (StructuredSVM(Multiclass(3), TURNS), blobs),
    "chain": (ChainSVM(), lambda: words(20, seed=0)),
    "pose": (PoseRegressor(), lambda: arrows(8, seed=0)),
}
every_learner = pytest.mark.parametrize(("learner", "make_data"), LEARNERS.values(), ids=LEARNERS)


def outputs(model, X):
    return np.concatenate([np.ravel(part) for part in getattr(model, "decision_function", model.predict)(X)])


@every_learner
def test_a_seed_fixes_the_model_whatever_the_threads_and_a_pickle_keeps_it(learner, make_data):
    X, y = make_data()
    one, two = (clone(learner).set_params(n_jobs=n, random_state=4).fit(X, y) for n in (1, 2))
    assert one.objective_ == two.objective_
    np.testing.assert_array_equal(one.selected_, two.selected_)
    np.testing.assert_array_equal(outputs(pickle.loads(pickle.dumps(one)), X), outputs(two, X))


@every_learner
def test_progress_is_printed_only_when_verbose(learner, make_data, capsys):
    clone(learner).fit(*make_data())
    assert capsys.readouterr() == ("", "")
    model = clone(learner).set_params(verbose=True).fit(*make_data())
    assert capsys.readouterr().out.count("gap") == model.n_iter_


@every_learner
def test_stopping_short_warns(learner, make_data):
    with pytest.warns(ConvergenceWarning):
        clone(learner).set_params(max_iter=1, tol=1e-9).fit(*make_data())


@every_learner
def test_cross_validation_works(learner, make_data):
    scores = cross_val_score(learner, *make_data(), cv=2, error_score="raise")
    assert scores.min() > (-0.1 if isinstance(learner, StructuredSVM) else 0.6)


@every_learner
def test_predicting_before_fitting_is_refused(learner, make_data):
    with pytest.raises(NotFittedError):
        clone(learner).predict(make_data()[0])


@every_learner
def test_nan_is_refused(learner, make_data):
    X, y = make_data()
    X[1].flat[0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        clone(learner).fit(X, y)


@every_learner
def test_mismatched_lengths_are_refused(learner, make_data):
    X, y = make_data()
    with pytest.raises(ValueError, match=rf"{len(X)}.*{len(X) - 1}"):
        clone(learner).fit(X, y[:-1])


@every_learner
@pytest.mark.parametrize(
    "setting", [{"C": 0}, {"tol": -1}, {"worst_fraction": 1.5}, {"transforms": []}, {"n_jobs": 0}], ids=str
)
def test_a_bad_setting_is_named(learner, make_data, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        clone(learner).set_params(**setting).fit(*make_data())


@pytest.mark.parametrize("learner", [EquivariantSVC(TURNS), InvariantRanker(TURNS)])
def test_one_class_is_refused(learner):
    with pytest.raises(ValueError, match="one class"):
        clone(learner).fit(blobs()[0], np.ones(60))


def test_a_grid_search_chooses_the_transforms_and_the_cell():
    X, y = letters(32, seed=0, degrees=[0, 90, 180, 270])
    grid = {"transforms": [None, T.rotations(steps=4)], "features__cell": [4, 8]}
    search = GridSearchCV(EquivariantSVC(features=HOG(), random_state=0), grid, cv=[(range(4), range(4, 32))])
    search.fit(X, y)
    assert search.best_params_["transforms"] == T.rotations(steps=4)
    assert search.best_score_ > 0.9


def test_probabilities_can_be_calibrated():
    X, y = blobs()
    probabilities = CalibratedClassifierCV(EquivariantSVC(TURNS), cv=3).fit(X, y).predict_proba(X)
    assert probabilities[np.arange(60), y].mean() > 0.8


@pytest.mark.parametrize("learner", [EquivariantSVC(kernel="linear"), InvariantRanker()])
def test_tracks_are_routed_through_a_pipeline_and_a_split(learner):
    X, y = blobs(2)
    tracks = 10 * y + np.arange(60) % 4
    with sklearn.config_context(enable_metadata_routing=True):
        model = clone(learner).set_params(random_state=0).set_fit_request(tracks=True)
        routed = {"tracks": tracks, "groups": tracks}
        pipeline = make_pipeline(StandardScaler(), model)
        results = cross_validate(
            pipeline, X, y, cv=GroupKFold(4), params=routed, return_estimator=True, return_indices=True,
            scoring="accuracy",
        )  # fmt: skip
    rows = results["indices"]["train"][0]
    direct = clone(model).fit(StandardScaler().fit_transform(X[rows]), y[rows], tracks=tracks[rows])
    assert results["estimator"][0][-1].objective_ == direct.objective_


@pytest.mark.parametrize("learner", [EquivariantSVC(TURNS), InvariantRanker(TURNS)])
def test_a_data_frame_with_text_labels_and_tracks_is_the_same_as_arrays(learner):
    X, y = blobs(2)
    tracks = np.where(np.arange(60) < 50, 10 * y + np.arange(60) % 4, -1)
    table = pd.DataFrame(X, columns=["east", "north"], index=np.arange(60)[::-1])
    labels = pd.Series(np.array(["cat", "dog"])[y], index=table.index, dtype="category")
    names = pd.Series([f"clip {track}" if track >= 0 else -1 for track in tracks], index=table.index)
    framed = clone(learner).set_params(random_state=0).fit(table, labels, tracks=names)
    plain = clone(learner).set_params(random_state=0).fit(X, y, tracks=tracks)
    np.testing.assert_allclose(framed.decision_function(table), plain.decision_function(X), atol=1e-9)
    assert list(framed.predict(table)) == list(labels)
    assert list(framed.feature_names_in_) == ["east", "north"]
