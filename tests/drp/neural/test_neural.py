"""The neural recipe. Its network is trained once here, and other targets resume from that checkpoint."""

import pickle
import shutil
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from dtkspark import DRP, DtkError, DtkWarning
from dtkspark.drp.cosine import mean_cosine
from dtkspark.drp.examples import Example
from dtkspark.drp.neural.grammar import Grammar

torch = pytest.importorskip("torch", reason="needs the neural extra")

from dtkspark.drp.neural.design import MAX_LENGTH  # noqa: E402
from dtkspark.drp.neural.parser import quantized  # noqa: E402
from dtkspark.drp.neural.training import learner, shards  # noqa: E402
from dtkspark.drp.neural.training import loop as training  # noqa: E402

EPOCHS = 40
pytestmark = pytest.mark.filterwarnings("ignore:the network is barely trained")


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return tmp_path_factory.mktemp("neural") / "new folder" / "state.npz"


@pytest.fixture(scope="module")
def fit(train, dev, checkpoint):
    def fitted(**settings):
        return DRP("neural", 1024, max_epochs=EPOCHS, **settings).fit(train, dev=dev, checkpoint=checkpoint)

    return fitted


@pytest.fixture(scope="module")
def neural(fit):
    return fit()


def weights(drp):
    return np.concatenate([array.ravel() for array in drp._model.predictor.parser.weights.values()])


@pytest.mark.parametrize(
    "settings",
    [{}, {"lexical": True, "composition": "convolution"}, {"decay": 0.8, "max_height": 2, "normalize": True}],
    ids=str,
)
def test_it_beats_linear_and_has_the_right_length(fit, train, dev, unseen, settings):
    neural = fit(**settings)
    assert neural.score(unseen) > DRP(dim=1024, **settings).fit(train, dev=dev).score(unseen)
    assert neural.score(dev) == pytest.approx(neural._model.training["dev_cosine"], abs=1e-4)
    predicted, gold = neural.transform(unseen), neural.tree_encoder_.transform(unseen)
    assert 0.7 < np.median(np.linalg.norm(predicted, axis=1) / np.linalg.norm(gold, axis=1)) < 1.2


def test_it_is_stored_pickled_and_reduced(neural, unseen, tmp_path):
    neural.save(tmp_path)
    assert {file.suffix for file in tmp_path.iterdir()} == {".json", ".npy"}
    vectors = neural.transform(unseen)
    for copy in DRP.load(tmp_path), pickle.loads(pickle.dumps(neural)):
        np.testing.assert_array_equal(copy.transform(unseen), vectors)
    reduced = vectors @ neural._model.components[:, :5]
    np.testing.assert_allclose(neural.transform(unseen, components=5), reduced, atol=1e-3)
    assert not hasattr(neural, "rank_")


def test_a_vector_does_not_depend_on_its_batch(neural, unseen):
    sentences = [[], *(tree.pos() for tree in unseen[:20]), [("Rain", "NN")], "Where did the otters go?"]
    alone = np.concatenate([neural.transform([sentence]) for sentence in sentences])
    np.testing.assert_array_equal(neural.transform(sentences), alone)
    assert not alone[0].any() and alone[-1].any()
    assert neural.transform([]).shape == (0, 1024)


def test_a_very_long_sentence_is_read_in_pieces(fit, unseen):
    neural, tokens = fit(decay=0), [pair for tree in unseen for pair in tree.pos()][: MAX_LENGTH + 50]
    assert len(tokens) > MAX_LENGTH
    whole, first, second = neural.transform([tokens, tokens[:MAX_LENGTH], tokens[MAX_LENGTH:]])
    np.testing.assert_allclose(whole, first + second, atol=1e-3)


def test_unknown_tags_are_refused(neural):
    with pytest.raises(DtkError, match="unknown to the model: NOUN"):
        neural.transform([[("Rain", "NOUN")]])


def test_training_is_seeded_and_leaves_the_callers_random_state(train, dev):
    state = torch.get_rng_state()
    first, again, other = (DRP("neural", 16, max_epochs=1, seed=s).fit(train, dev=dev) for s in (0, 0, 1))
    np.testing.assert_array_equal(weights(first), weights(again))
    assert not np.allclose(weights(first), weights(other), atol=0.01)
    assert torch.equal(torch.get_rng_state(), state)


def test_an_interrupted_run_over_many_shards_resumes_to_the_same_weights(train, dev, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_ROWS", 120)
    monkeypatch.setattr(training, "_MOST_TOKENS_PER_CHECK", 1500)
    drp, real_step, taken = DRP("neural", 16, max_epochs=3), learner.Learner.step, []

    def step(self, batch, *rest):
        taken.append(batch.lengths)
        if len(taken) == stop_at:
            raise KeyboardInterrupt
        real_step(self, batch, *rest)

    monkeypatch.setattr(learner.Learner, "step", step)
    stop_at = None
    whole, n_steps = weights(drp.fit(train, dev=dev)), len(taken)
    assert len(np.concatenate(taken)) == 3 * len(train)
    taken.clear()
    stop_at = n_steps - 2
    with pytest.raises(KeyboardInterrupt):
        drp.fit(train, dev=dev, checkpoint=tmp_path / "state")
    np.testing.assert_array_equal(weights(drp.fit(train, dev=dev, checkpoint=tmp_path / "state")), whole)
    assert len(taken) - stop_at < n_steps / 2


def test_training_stops_when_dev_stalls_and_keeps_the_best_weights(train, dev, monkeypatch):
    scores, seen = iter([0.1, 0.5, *[0.3] * 20]), []

    def score(self, _):
        seen.append(self.averaged.arrays())
        return learner.Score(next(scores), 1.0)

    monkeypatch.setattr(training, "_MOST_TOKENS_PER_CHECK", 1)
    monkeypatch.setattr(learner.Learner, "score", score)
    model = DRP("neural", 16).fit(train, dev=dev)._model
    assert (model.training["stopped_by"], len(seen)) == ("dev", 2 + training._MAX_STALLS)
    np.testing.assert_equal(model.predictor.parser.weights, quantized(seen[1]))


def test_training_keeps_to_its_budget_and_shows_progress(train, dev, monkeypatch, capsys):
    minutes = iter(range(1000))
    monkeypatch.setattr(training, "time", SimpleNamespace(monotonic=lambda: 60 * next(minutes)))
    monkeypatch.setattr(training, "_MOST_TOKENS_PER_CHECK", 1)
    with pytest.warns(DtkWarning, match="barely trained"):
        record = DRP("neural", 16, max_minutes=3).fit(train, dev=dev)._model.training
    assert (record["stopped_by"], record["steps"]) == ("max_minutes", 3)
    assert "2.0 min, dev span cosine" in capsys.readouterr().err


def test_a_checkpoint_of_other_trees_or_a_damaged_one_is_refused(neural, train, dev, checkpoint, tmp_path):
    copy = shutil.copy(checkpoint, tmp_path)
    with pytest.raises(DtkError, match="is from other trees"):
        DRP("neural", 16).fit(train[1:], dev=dev, checkpoint=copy)
    (tmp_path / "notes.txt").write_text("mine")
    for path in tmp_path / "notes.txt", tmp_path:
        with pytest.raises(DtkError, match="is not a checkpoint"):
            DRP("neural", 16).fit(train, dev=dev, checkpoint=path)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_tiny_treebanks(train):
    with pytest.warns(DtkWarning, match="give dev trees"):
        assert DRP("neural", 16, max_epochs=1).fit(train[:1]).transform(train[:1]).shape == (1, 16)
    with pytest.raises(DtkError, match="no phrases to learn"):
        DRP("neural", 16).fit(["(NN rain)"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"recipe": "neural", "rank": 3}, "rank applies to the linear and paper recipes only"),
        ({"recipe": "neural", "encoder": "route"}, "for route, use the linear recipe"),
        ({"recipe": "neural", "max_epochs": 0}, "max_epochs must be"),
        ({"recipe": "neural", "max_minutes": -1}, "max_minutes must be"),
        ({"max_minutes": 5}, "max_minutes applies to the neural recipe only"),
    ],
)
def test_settings_that_do_not_apply_are_refused(train, settings, message):
    with pytest.raises(DtkError, match=message):
        DRP(**settings).fit(train)


def test_its_grammar_improves_on_the_network_alone(neural, unseen):
    model = neural._model
    parser = model.predictor.parser
    grammar = Grammar.unweighted(parser.vocabulary.structure)
    plain = replace(model.predictor, parser=replace(parser, grammar=grammar))
    examples = list(map(Example.of, unseen))
    assert mean_cosine(model.predictor, examples) > mean_cosine(plain, examples)


def test_it_tags_for_itself(neural, unseen):
    found = neural.tag([tree.leaves() for tree in unseen])
    pairs = [
        pair for ours, tree in zip(found, unseen, strict=True) for pair in zip(ours, tree.pos(), strict=True)
    ]
    assert neural._model.text.tagger is None
    assert np.mean([ours == gold for ours, gold in pairs]) > 0.8


def test_without_pytorch_training_gives_a_hint_and_the_rest_works(neural, train, tmp_path, monkeypatch):
    neural.save(tmp_path)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(DtkError, match=r"pip install 'dtkspark\[neural\]'"):
        DRP("neural").fit(train)
    np.testing.assert_array_equal(DRP.load(tmp_path).transform(train), neural.transform(train))
    assert DRP(dim=16, device="auto").fit(train).transform(train).any()
