"""The table of recipes. A new one is a folder with a ``Recipe``, and a line here."""

from __future__ import annotations

from typing import Any

from dtkspark.drp.contract import Recipe
from dtkspark.drp.linear.recipe import LINEAR, PAPER
from dtkspark.drp.neural.recipe import NEURAL
from dtkspark.drp.settings import Settings
from dtkspark.errors import DtkError
from dtkspark.messages.checks import check_choice
from dtkspark.messages.plurals import counted
from dtkspark.syntax.function_words import FUNCTION

RECIPES = {"linear": LINEAR, "paper": PAPER, "neural": NEURAL}


def checked_recipe(settings: Settings) -> Recipe:
    """Raises DtkError for a bad setting, or for one that the recipe does not take."""
    check_choice("recipe", settings.recipe, RECIPES)
    recipe = RECIPES[settings.recipe]
    for name in sorted({name for each in RECIPES.values() for name in each.settings} - set(recipe.settings)):
        if getattr(settings, name) != getattr(Settings, name):
            takers = [key for key, each in RECIPES.items() if name in each.settings]
            raise misplaced(name, takers, settings.recipe)
    settings.check()
    if settings.lexical == FUNCTION and not recipe.keeps_function_words:
        takers = [key for key, each in RECIPES.items() if each.keeps_function_words]
        raise misplaced(f"lexical={FUNCTION!r}", takers, settings.recipe)
    if settings.encoder not in recipe.encoders:
        other = next(key for key, each in RECIPES.items() if settings.encoder in each.encoders)
        raise DtkError(
            f"the {settings.recipe} recipe predicts the {' or '.join(recipe.encoders)} encoder only; "
            f"for {settings.encoder}, use the {other} recipe"
        )
    return recipe


def describe_training(recipe: str, record: dict[str, Any]) -> str:
    """One line on how a model's training went, and what it scored on dev."""
    line = RECIPES[recipe].describe(record)
    if record.get("dev_cosine") is None:
        return line
    kind = "held-out tree" if record["held_out"] else "dev tree"
    return f"{line}: cosine {record['dev_cosine']:.4f} on {counted(record['dev_rows'], kind)}"


def misplaced(argument: str, takers: list[str], recipe: str) -> DtkError:
    kinds = f"{' and '.join(takers)} recipe{'s' * (len(takers) > 1)}"
    return DtkError(f"{argument} applies to the {kinds} only; leave it out for {recipe}")
