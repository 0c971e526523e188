import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from asdkit import PopulationGCNClassifier, population_graph, with_phenotypes
from asdkit.population import _classifier, _graph, _inference

GRAPHS = [{}, {"n_neighbors": 4, "similarity": "correlation"}]


def gcn(**options):
    defaults = {"max_epochs": 25, "learning_rate": 0.03, "random_state": 0}
    return PopulationGCNClassifier(**defaults | options)


@parametrize_with_checks([gcn(phenotypes=())])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("options", GRAPHS)
def test_learns_on_the_public_graph(subjects, options):
    X, y = subjects
    model = PopulationGCNClassifier(random_state=0, **options).fit(X[:60], y[:60])
    assert model.score(X[60:], y[60:]) > 0.8
    assert model.phenotypes_ == ["site", "sex", "handedness"]
    assert abs(model.graph_ - population_graph(X[:60], **options)).max() == 0


def test_the_graph_carries_what_single_subjects_lack():
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(20) % 2, 20)
    X = rng.normal(size=(400, 4)) + 0.4 * y[:, None]
    noisy = np.where(np.arange(400) % 10, y, 1 - y)
    X = with_phenotypes(X, family=np.arange(400) // 20)
    scores = [
        gcn(phenotypes=["family"], order=order)
        .fit(X[:280], noisy[:280])
        .score(X[280:], y[280:])
        for order in (0, 3)
    ]
    assert scores[0] < 0.75 < 0.9 < scores[1]


class TestLabels:
    def test_any_number_and_type_of_classes(self):
        y = np.repeat(["asd", "adhd", "control"], 20)
        X = (
            np.random.default_rng(0).normal(size=(60, 6))
            + 4 * np.eye(6)[np.arange(60) // 20]
        )
        assert gcn(phenotypes=()).fit(X, y).score(X, y) > 0.9

    @pytest.mark.parametrize(
        ("classes", "blank"), [((-1, 1), np.nan), (("no", "yes"), None)]
    )
    def test_unlabelled_subjects_are_nodes_without_loss(self, subjects, classes, blank):
        X, y = subjects
        labels = [classes[code] for code in y]
        model = gcn().fit(X, labels[:60] + [blank] * 30)
        assert tuple(model.classes_) == classes
        assert model.graph_.shape == (90, 90)
        assert np.mean(model.transduction_[60:] == labels[60:]) > 0.8

    def test_class_weight_moves_the_decision(self, subjects):
        X, y = subjects
        shares = [
            gcn(class_weight={code: 100}).fit(X, y).transduction_.mean()
            for code in (0, 1)
        ]
        assert shares[0] < 0.47 and shares[1] > 0.53

    def test_a_phenotype_that_restates_y_is_refused(self, subjects):
        X, y = subjects
        with pytest.raises(ValueError, match="'dx' restates the diagnosis"):
            gcn(phenotypes=["site", "dx"]).fit(with_phenotypes(X, dx=2 - y), y)

    def test_auto_leaves_out_a_level_that_one_class_lacks(self, subjects):
        X, y = subjects
        lacks = (y == 0) | (np.arange(90) < 4)
        X = with_phenotypes(X, handedness=np.where(lacks, None, "right"))
        with pytest.warns(UserWarning, match="leaves out the phenotype 'handedness'"):
            assert gcn().fit(X, y).phenotypes_ == ["site", "sex"]
        with pytest.raises(ValueError, match="it is missing in one class"):
            gcn(phenotypes=["handedness"]).fit(X, y)

    def test_a_site_is_the_same_as_number_and_as_text(self, subjects):
        X, y = subjects
        site = np.arange(90) % 3
        numbers, text = (with_phenotypes(X, site=s) for s in (site, site.astype(str)))
        model = gcn().fit(numbers[:60], y[:60])
        assert_array_equal(model.predict_proba(text), model.predict_proba(numbers))


class TestTraining:
    def test_stops_early_and_restores_the_best_weights(self, subjects):
        X, _ = subjects
        noise = np.random.default_rng(0).integers(2, size=len(X))
        model = gcn(max_epochs=300).fit(X, noise)
        assert model.best_epoch_ == model.validation_loss_curve_.argmin()
        assert len(model.loss_curve_) == model.n_iter_ == model.best_epoch_ + 31
        cut_short = gcn(max_epochs=model.best_epoch_ + 1).fit(X, noise)
        assert_array_equal(model.predict_proba(X), cut_short.predict_proba(X))

    def test_a_handful_of_subjects_do_not_stop_the_training(self, subjects):
        X, y = subjects
        model = gcn().fit(X[:20], y[:20])
        assert (model.best_epoch_, len(model.validation_loss_curve_)) == (24, 0)
        on_all = gcn(validation_fraction=0).fit(X[:20], y[:20])
        assert_array_equal(model.predict_proba(X), on_all.predict_proba(X))

    def test_the_callers_gradient_mode_does_not_matter(self, subjects):
        with torch.inference_mode():
            losses = gcn().fit(*subjects).loss_curve_
        assert_array_equal(losses, gcn().fit(*subjects).loss_curve_)

    def test_repeat_scans_stay_on_one_side_of_the_validation_split(
        self, subjects, monkeypatch
    ):
        X, _ = subjects
        person, sides, train = np.arange(90) // 3, [], _classifier.train

        def spy(network, loss, *batches, **options):
            sides.extend(set(person[rows.numpy()]) for rows, _ in batches)
            return train(network, loss, *batches, **options)

        monkeypatch.setattr(_classifier, "train", spy)
        gcn().fit(with_phenotypes(X, subject=person), person % 2)
        assert sides[1] and not sides[0] & sides[1]

    def test_repeats_silently_and_leaves_torch_alone(self, subjects, capsys):
        X, y = subjects
        state = torch.get_rng_state()
        first, again, other = (
            gcn(random_state=seed).fit(X, y).predict_proba(X) for seed in (0, 0, 1)
        )
        assert_array_equal(first, again)
        assert not np.allclose(first, other)
        assert torch.equal(state, torch.get_rng_state())
        assert capsys.readouterr() == ("", "")
        gcn(verbose=1).fit(X, y)
        assert "epoch" in capsys.readouterr().err

    def test_an_interrupted_refit_leaves_no_model(self, subjects, monkeypatch):
        def interrupt(*args):
            raise KeyboardInterrupt

        model = gcn().fit(*subjects)
        monkeypatch.setattr(_classifier.ChebyshevNetwork, "forward", interrupt)
        with pytest.raises(KeyboardInterrupt):
            model.fit(*subjects)
        with pytest.raises(NotFittedError):
            model.predict(subjects[0])

    def test_units_of_the_features_do_not_reach_the_network(self, subjects):
        X, y = subjects
        rescaled = X * np.logspace(-6, 6, 12) + 5
        plain, other = (
            gcn(order=0).fit(x[:60], y[:60]).predict_proba(x[60:])
            for x in (X, rescaled)
        )
        assert_allclose(plain, other, atol=1e-4)

    @pytest.mark.parametrize("options", GRAPHS)
    @pytest.mark.parametrize("n_subjects", [2, 3, 7])
    def test_tiny_cohorts_of_isolated_nodes_with_a_constant_feature(
        self, subjects, options, n_subjects
    ):
        X, y = subjects
        X = with_phenotypes(np.column_stack([X, np.ones(90)]), site=None)
        model = gcn(**options).fit(X[:n_subjects], y[:n_subjects])
        assert model.graph_.sum() == 0
        assert np.isfinite(model.predict_proba(X)).all()

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({"learning_rate": 1e6}, "diverged"),
            ({"inference": "alone"}, "inference must be"),
            ({"order": 1.5}, "order must be"),
            ({"validation_fraction": 1}, "validation_fraction must be"),
        ],
    )
    def test_bad_settings_are_named(self, subjects, options, message):
        with pytest.raises(ValueError, match=message):
            gcn(**options).fit(*subjects)


class TestPrediction:
    @pytest.mark.parametrize("options", GRAPHS)
    def test_fitted_subjects_are_not_added_again(self, subjects, options):
        X, y = subjects
        model = gcn(**options).fit(X, y)
        assert_array_equal(model.predict(X), model.transduction_)
        rounded = with_phenotypes(X + 1e-5, subject="renamed")[::-3]
        assert_array_equal(model.predict_proba(rounded), model.predict_proba(X)[::-3])

    def test_fitted_subjects_are_recognised_after_pca(self, subjects):
        X, y = subjects
        X, y = X[:12].astype("f4"), y[:12]  # The last component is rounding alone.
        model = make_pipeline(PCA().set_output(transform="pandas"), gcn()).fit(X, y)
        fitted = pd.DataFrame(model[1].features_, X.index, model[1].feature_names_in_)
        assert_array_equal(model.predict_proba(X), model[1].predict_proba(fitted))

    def test_other_features_or_phenotypes_make_a_new_subject(self, subjects):
        X, y = subjects
        model = gcn().fit(X, y)
        known = model.predict_proba(X[:1])
        for changed in X[:1] + 0.01, with_phenotypes(X[:1], site="KKI"):
            assert not np.array_equal(model.predict_proba(changed), known)

    def test_new_subjects_join_the_graph_under_the_fitted_width(
        self, subjects, monkeypatch
    ):
        X, y = subjects
        X = pd.concat(
            [X[:60], with_phenotypes(X[60:], site="KKI").reorder_levels(X.index.names)]
        )
        model = gcn(similarity="correlation", phenotypes=["site"]).fit(X[:60], y[:60])
        graphs, laplacian = [], _classifier.Laplacian
        monkeypatch.setattr(
            _classifier,
            "Laplacian",
            lambda graph: graphs.append(graph) or laplacian(graph),
        )
        model.predict(X[60:])

        distances = 1 - np.corrcoef(X)
        width = distances[:60, :60].sum() / (60 * 59)
        site = X.index.get_level_values("site").to_numpy()
        expected = np.exp(-(distances**2) / (2 * width**2)) * (site[:, None] == site)
        assert_allclose(graphs[0], expected - np.eye(90), atol=1e-5)

    def test_only_the_new_subjects_are_weighed(self, subjects):
        X, y = subjects
        shapes = []
        model = gcn(
            similarity=lambda A, B: shapes.append((len(A), len(B))) or rbf_kernel(A, B)
        )
        model.fit(X[:60], y[:60]).predict(X[50:])
        assert shapes == [(60, 60), (30, 60), (30, 30)]

    @pytest.mark.parametrize("inference", ["joint", "independent"])
    def test_enough_neighbors_give_the_dense_model(self, subjects, inference):
        X, y = subjects
        dense, sparse = (
            gcn(n_neighbors=count, inference=inference)
            .fit(X[:60], y[:60])
            .predict_proba(X[55:])
            for count in (None, 90)
        )
        assert_allclose(sparse, dense, atol=1e-4)

    @pytest.mark.parametrize(
        "options", [*GRAPHS, {"hidden_layer_sizes": (4, 3), "order": 1}]
    )
    def test_independent_equals_one_subject_at_a_time(
        self, subjects, monkeypatch, options
    ):
        X, y = subjects
        monkeypatch.setattr(_inference, "_LINKED_AT_ONCE", 7)
        monkeypatch.setattr(_inference, "_VALUES_AT_ONCE", 10_000)
        model = gcn(**options).fit(X[:75], y[:75])
        alone = np.vstack(
            [model.predict_proba(X[row : row + 1]) for row in range(72, 90)]
        )
        assert not np.allclose(model.predict_proba(X[72:]), alone, atol=1e-3)
        model.set_params(inference="independent")
        assert_allclose(model.predict_proba(X[72:]), alone, atol=1e-5)

    def test_an_oversized_joint_graph_points_to_independent_inference(
        self, subjects, monkeypatch
    ):
        X, y = subjects
        monkeypatch.setattr(_graph, "MOST_DENSE_NODES", 70)
        model = gcn().fit(X[:60], y[:60])
        with pytest.raises(ValueError, match="inference='independent'"):
            model.predict(X[60:])
        assert len(model.set_params(inference="independent").predict(X[60:])) == 30

    def test_a_phenotype_used_in_fit_must_be_present_or_marked_missing(self, subjects):
        X, y = subjects
        model, new = gcn().fit(X[:60], y[:60]), X[60:].droplevel("sex")
        with pytest.raises(
            ValueError, match=r"'sex' is not in the row index.*sex=None"
        ):
            model.predict(new)
        assert model.score(with_phenotypes(new, sex=None), y[60:]) > 0.8

    def test_reordered_and_text_columns_are_refused(self, subjects):
        X, y = subjects
        X = X.rename(columns=str)
        with pytest.raises(ValueError, match="same order"):
            gcn().fit(X, y).predict(X.iloc[:, ::-1])
        with pytest.raises(ValueError, match=r"text.*'site'"):
            gcn().fit(X.reset_index("site"), y)

    @pytest.mark.parametrize("options", GRAPHS)
    def test_fitted_state_is_plain_and_its_own(self, subjects, options):
        X, y = subjects
        features = X[:60].to_numpy(copy=True)
        model = gcn(phenotypes=(), **options).fit(features, y[:60])
        assert not np.shares_memory(model.features_, features)
        saved = pickle.dumps(model)
        assert b"torch" not in saved
        assert saved.count(b"asdkit") == 1
