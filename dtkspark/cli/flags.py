"""Flags that several commands share, each declared once, and the objects that they become."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

from dtkspark.algebra.devices import DEVICES
from dtkspark.algebra.space import COMPOSITIONS
from dtkspark.cli.config import load_config
from dtkspark.encoders.kernels.string import UNITS
from dtkspark.io.readers.options import FORMATS, QUOTINGS, ReadOptions
from dtkspark.pretrained import DEFAULT
from dtkspark.syntax.items import FORMS

F = TypeVar("F", bound=Callable[..., Any])
Flags = dict[str, Any]


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def switch(name: str, text: str) -> Callable[[F], F]:
    """A flag that is None unless given, so that the default of whatever it configures holds."""
    return click.option(f"--{name}/--no-{name}", default=None, help=text)


def once(name: str, **settings: Any) -> Callable[[F], F]:
    """A flag that may not be repeated, where a user would expect a second value to add to the first."""

    def single(context: click.Context, flag: click.Parameter, values: tuple[str, ...]) -> str | None:
        if len(values) > 1:
            raise click.BadParameter(
                "give it once. `measure --patterns FILE` counts many patterns in one pass."
            )
        return values[0] if values else None

    return click.option(name, multiple=True, callback=single, **settings)


def _names(context: click.Context, flag: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    """A comma with a space after it is part of a name, as in a survey's ``Your answer, in full``."""
    return tuple(name for value in values for name in re.split(",(?! )", value))


def _properties(context: click.Context, flag: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if not all(re.match(r"[\w.-]+=", value) for value in values):
        raise click.BadParameter("write each as KEY=VALUE, such as spark.driver.memory=4g")
    given = {key: value for key, _, value in (each.partition("=") for each in values)}
    return dict(context.meta.get("spark", {})) | given


config = click.option(
    "--config",
    metavar="FILE.toml",
    is_eager=True,
    expose_value=False,
    callback=load_config,
    help="Take settings from this file. Flags win over it.",
)
out = click.option("--out", required=True, metavar="DIR", help="The folder to write: a path or a URI.")
overwrite = click.option(
    "--overwrite", is_flag=True, help="Replace earlier output, once the new one is whole."
)
model = click.option(
    "--model",
    metavar="DIR",
    help=f"A folder that fit wrote.  [default: {DEFAULT}, the shipped English model]",
)
components = click.option("--components", type=int, metavar="K", help="Keep K numbers a vector, up to 1,024.")
device = click.option(
    "--device",
    default="cpu",
    show_default=True,
    metavar=f"[{'|'.join(DEVICES)}]",
    help="cuda needs a GPU and PyTorch. auto is the device known to be fastest, which so far is cpu.",
)
resume = click.option(
    "--resume", is_flag=True, help="Finish an interrupted run with the same input and settings."
)
keep = click.option(
    "--keep", multiple=True, metavar="NAME", callback=_names, help="Carry these columns into the output."
)
reading = together(
    click.option("--format", type=click.Choice(FORMATS), default="auto", show_default=True),
    click.option(
        "--encoding", metavar="NAME", help="For files that are not UTF-8, and have no byte-order mark."
    ),
    click.option(
        "--column",
        multiple=True,
        metavar="NAME",
        callback=_names,
        help="The table column with the text or tree, or TOKENS,TAGS.",
    ),
    click.option(
        "--header", type=click.IntRange(0), metavar="LINE", help="The header's line, or 0 for none."
    ),
    click.option("--sheet", metavar="NAME", help="Spreadsheets: the sheet, if several have the column."),
    click.option("--delimiter", metavar="CHARACTER", help="CSV: what separates cells. Also tab, or none."),
    click.option("--quoting", type=click.Choice(QUOTINGS), help="CSV: how a quote is written inside quotes."),
    click.option(
        "--read-as",
        type=click.Choice(FORMS),
        help="What the lines or cells hold, or what to take from CoNLL.  [default: by the first records]",
    ),
    click.option("--raw-labels", is_flag=True, help="Keep wrappers, traces and function tags in trees."),
    click.option(
        "--on-error",
        type=click.Choice(["fail", "skip"]),
        default="fail",
        show_default=True,
        help="Stop at a bad record, or set it aside and go on.",
    ),
)
writing = together(
    out,
    overwrite,
    resume,
    click.option(
        "--writer",
        type=click.Choice(["arrow", "spark"]),
        default="arrow",
        show_default=True,
        help="Spark's own writer is slower, but reaches any Hadoop file system.",
    ),
    keep,
)
tree_space = together(
    click.option("--dim", type=int, help="The length of a vector.  [default: 4096]"),
    click.option(
        "--decay", type=float, help="λ, from 0 to 1: the weight of larger fragments.  [default: 0.4]"
    ),
    switch("lexical", "Keep the words.  [default: no for a model, tree and sentence; else yes]"),
    click.option(
        "--function-words", is_flag=True, help="Keep function words and punctuation, but no other words."
    ),
    click.option("--composition", type=click.Choice(COMPOSITIONS), help="[default: product]"),
    click.option("--max-height", type=int, help="tree, smoothed-tree: leave out taller fragments."),
    switch("include-leaves", "tree: count each leaf as a fragment."),
    switch("normalize", "Divide by the square root of the self-kernel."),
    click.option("--seed", type=int, help="Chooses the space.  [default: 0]"),
)
encoding = together(
    tree_space,
    click.option("--node-decay", type=float, help="partial-tree: μ, the weight of a node.  [default: 0.4]"),
    click.option("--leaf-weight", type=float, help="partial-tree: τ, the weight of a leaf.  [default: 1]"),
    click.option(
        "--max-ngram", type=int, help="j, the longest tag n-gram, up to 5.  [default: 3; 4 for linear]"
    ),
)
strings = together(
    click.option("--length", type=int, help="string: the symbols in a subsequence.  [default: 3]"),
    switch("include-shorter", "string: sum over all lengths up to --length."),
    click.option(
        "--unit",
        type=click.Choice(UNITS),
        help="string: the symbols.  [default: the characters of raw text, else words]",
    ),
)
smoothed_trees = together(
    click.option(
        "--word-vectors",
        metavar="FILE",
        help="smoothed-tree: GloVe or word2vec text, such as `dtkspark word-vectors` writes.",
    ),
    click.option(
        "--head-rules", metavar="FILE", help="smoothed-tree: in place of the rules for Penn labels."
    ),
    switch("matrix", "smoothed-tree: write the whole matrix, --dim by the length of a word vector."),
)
spark = together(
    click.option("--master", metavar="URL", help="A Spark master, or sc://HOST.  [default: embedded]"),
    click.option(
        "--conf", multiple=True, metavar="KEY=VALUE", callback=_properties, help="A Spark property."
    ),
    click.option(
        "--partitions", type=click.IntRange(1, 10**6), metavar="N", help="About how many tasks to make."
    ),
    click.option("--verbose", is_flag=True, help="Show Spark's log."),
    click.option("--quiet", is_flag=True, help="Show no progress."),
    config,
)


def take_read_options(flags: Flags) -> tuple[ReadOptions, bool]:
    """The reader's options and whether it skips bad records. Their flags are removed from ``flags``."""
    options = ReadOptions(
        format=flags.pop("format"),
        encoding=flags.pop("encoding"),
        raw_labels=flags.pop("raw_labels"),
        column=flags.pop("column"),
        keep=flags.pop("keep", ()),
        documents=flags.pop("split_sentences", False),
        header=flags.pop("header"),
        delimiter=flags.pop("delimiter"),
        quoting=flags.pop("quoting"),
        read_as=flags.pop("read_as"),
        sheet=flags.pop("sheet"),
    )
    return options, flags.pop("on_error") == "skip"
