"""``fit``: tasks read the treebank, the driver trains the recipe, and a model folder is written."""

from __future__ import annotations

import time
from dataclasses import replace

from dtkspark.drp.contract import Checkpoint
from dtkspark.drp.file_treebank import FileTreebank
from dtkspark.drp.fitting import check_can_train, train
from dtkspark.drp.model import Model
from dtkspark.drp.saving import save_model
from dtkspark.drp.settings import Settings
from dtkspark.drp.stored_treebank import StoredPair, StoredTreebank
from dtkspark.errors import DtkError
from dtkspark.io.folders import model_folder
from dtkspark.io.location import Location, locate
from dtkspark.messages.progress import note
from dtkspark.pipeline.executor import Launch
from dtkspark.pipeline.job import Output, Summary
from dtkspark.pipeline.reading import Input, save_rejects

# Tiles stream through the JVM a few at a time, so its memory does not grow with the dimension.
_PAYLOAD_MB = 512
_LIMITS = ("max_minutes", "max_epochs")


def fit(
    settings: Settings,
    source: Input | StoredPair,
    dev: Input | None,
    output: Output,
    launch: Launch,
    partitions: int | None = None,
) -> tuple[Summary, Model]:
    recipe = check_can_train(settings)
    if not recipe.from_vectors and isinstance(source, StoredPair):
        raise DtkError(
            f"the {settings.recipe} recipe learns from trees, not from their vectors; "
            "give the treebank itself"
        )
    for each in (source, dev):
        if isinstance(each, Input):
            each.require(["tree"], "fit")
    if isinstance(source, Input):
        settings.kernel().check(source)
    raw_labels = source.options.raw_labels if isinstance(source, Input) else source.raw_labels
    if dev:
        dev = dev.labelled_like(raw_labels, "--trees")
        source = source.apart_from(dev) if isinstance(source, Input) else source
    out = locate(output.path)
    checkpoint = _checkpoint(out, settings, output) if recipe.is_gradual else None
    model_folder.check_writable(out, output.overwrite or bool(checkpoint and checkpoint.resumes))
    out.check_can_write()
    executor = launch(source.is_small() and (dev is None or dev.is_small()), _PAYLOAD_MB)
    started = time.perf_counter()
    treebank = (
        FileTreebank(executor, source)
        if isinstance(source, Input)
        else StoredTreebank(executor, source, partitions)
    )
    dev_treebank = FileTreebank(executor, dev) if dev else None
    model = train(settings, treebank, dev_treebank, checkpoint)
    model = replace(model, training=model.training | {"raw_labels": raw_labels})
    # While dev still improves, a larger budget can go on from the checkpoint.
    is_unfinished = recipe.is_gradual and model.training["stopped_by"] != "dev"
    save_model(model, out, output.overwrite or recipe.is_gradual, keep_checkpoint=is_unfinished)
    files = [each for each in (treebank, dev_treebank) if isinstance(each, FileTreebank)]
    rejects = [reject for each in files for reject in each.rejects]
    save_rejects(rejects, out)
    summary = Summary(out.name, model.training["rows"], len(rejects), time.perf_counter() - started)
    return summary, model


def _checkpoint(out: Location, settings: Settings, output: Output) -> Checkpoint:
    """--resume replaces a model only by the same one, trained for longer."""
    file = out / model_folder.CHECKPOINT
    guards_model = output.resume and not output.overwrite and (out / model_folder.HEADER).exists()
    if guards_model and not file.exists():
        raise DtkError(
            f"{out} holds a finished model, with nothing to resume; to start again, pass --overwrite"
        )
    if guards_model:
        earlier, now = model_folder.read_header(out)[0]["settings"], settings.values()
        if changed := [name for name in now if name not in _LIMITS and earlier.get(name) != now[name]]:
            raise DtkError(
                f"{out} holds a model with {', '.join(f'{name}={earlier.get(name)}' for name in changed)}; "
                "give the same settings, or add --overwrite to replace it"
            )
    if output.resume and not file.exists():
        note(f"Resuming: {out} has no checkpoint, so training starts from the beginning")
    return Checkpoint(file, output.resume and file.exists())
