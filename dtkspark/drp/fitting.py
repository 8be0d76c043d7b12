"""Fit a DRP on any treebank. ``DRP.fit`` and the Spark job both come here."""

from __future__ import annotations

from dtkspark.algebra.devices import accelerator
from dtkspark.drp.atlas import Atlas
from dtkspark.drp.components import principal_directions
from dtkspark.drp.contract import Checkpoint, Recipe
from dtkspark.drp.cosine import unit_predictions
from dtkspark.drp.examples import Treebank
from dtkspark.drp.inventory import Inventory
from dtkspark.drp.model import Model
from dtkspark.drp.recipes import checked_recipe
from dtkspark.drp.settings import Settings
from dtkspark.messages.progress import step
from dtkspark.syntax.dependency_form import are_mostly_dependency_trees
from dtkspark.syntax.normalize import is_raw
from dtkspark.text.language import lessons_for
from dtkspark.text.pipeline import TextPipeline

_COMPONENT_SAMPLE = 8192
_RAW_SHARE = 0.1


def train(
    settings: Settings, treebank: Treebank, dev: Treebank | None, checkpoint: Checkpoint | None = None
) -> Model:
    """A gradual recipe saves its state in ``checkpoint`` as it goes, and resumes from it."""
    recipe = check_can_train(settings)
    predictor, record, sample = recipe.train(settings, treebank, dev, checkpoint)
    with step("Finding components"):
        rows = unit_predictions(predictor, sample.sentences[:_COMPONENT_SAMPLE])
        components = principal_directions(rows, settings.kernel().space)
        del rows
    with step("Listing fragments"):
        inventory = Inventory.learn(sample.trees, settings.tree_encoder())
    with step("Training the tagger" if recipe.needs_tagger else "Learning to tokenise"):
        sentences = [example.sentence for example in sample.held_out] + sample.sentences
        trees = [example.tree for example in sample.held_out if example.tree] + sample.trees
        lessons = lessons_for(sentences, trees)
        text = TextPipeline.train(sentences, settings.seed, recipe.needs_tagger, lessons)
    # The commands then read trees for this model as these were read. One stray label does not decide it.
    if sum(map(is_raw, sample.trees)) > _RAW_SHARE * len(sample.trees):
        record["raw_labels"] = True
    if are_mostly_dependency_trees(sample.trees):
        record["dependencies"] = True
    return Model(settings, predictor, text, Atlas(components, inventory), record)


def check_can_train(settings: Settings) -> Recipe:
    """Bad settings, or a missing PyTorch or GPU, show before any work."""
    recipe = checked_recipe(settings)
    recipe.check_machine()
    accelerator()
    return recipe
