"""report.html: the tables and plots in order, with what a reader needs to interpret each."""

from __future__ import annotations

from typing import Any

from dtkspark.evaluation.breakdown import MIN_BEST_TOKENS
from dtkspark.evaluation.measures import DRAWS, PAIRS_A_DRAW
from dtkspark.reports.page import Page
from dtkspark.research.reproduction import plots, tables
from dtkspark.research.reproduction.grid import space_name
from dtkspark.research.reproduction.results import Results, target_of


def report(metrics: dict[str, Any]) -> bytes:
    page = Page("The DRP paper's experiments" + " (quick mode)" * metrics["settings"]["quick"])
    results, published = Results(metrics["results"]), Results(metrics["published"]["results"])
    _introduction(page, metrics, results)
    _cosine(page, metrics, results, published)
    _topology(page, results, published)
    _choices(page, results, published)
    page.heading("The parsers")
    page.text(
        "Labelled brackets on test, given gold tags, without punctuation. "
        "A failed parse has no brackets, and its vector is that of one flat phrase."
    )
    page.table(*tables.parsers(metrics))
    _sentence_by_sentence(page, metrics)
    page.heading("This run")
    page.text(_cost(metrics))
    return page.to_bytes()


def _introduction(page: Page, metrics: dict[str, Any], results: Results) -> None:
    trees, published = metrics["trees"], metrics["published"]
    if metrics["settings"]["quick"]:
        page.text("The quick mode uses few trees. Its figures show that things work, not how well.")
    page.text(
        f"Trained on {trees['train']:,} trees, tuned on {trees['dev']:,} and scored on {trees['test']:,}, "
        "with gold tags and convolution. A DRP predicts a sentence's distributed tree without parsing it. A "
        "DSP parses the sentence and encodes the parse. The mean vector ignores the sentence."
    )
    if metrics["rejects"]:
        page.text(f"Records set aside, and listed in _rejects.jsonl: {metrics['rejects']:,}.")
    if count := metrics["test_trees_without_fragments"]:
        page.text(
            f"Test trees with no fragment when words are dropped, and so with no cosine there: {count:,}."
        )
    page.table(*tables.overview(results, results.dims[0]))
    for line in tables.parser_wins(metrics):
        page.text(line)
    page.heading("The paper's claims")
    page.text(
        f"The paper is {published['source']} Its figures stand beside those with the same d, headed "
        f"“Published, WSJ”. They come from its own corpus ({published['corpus']}) and from Bikel's parser, "
        "not from this run. On another corpus, only their pattern can be compared."
    )
    page.text(
        "Each claim is a pattern in the paper's results. Unless it says otherwise, it is checked on test "
        f"for the paper's DRP with j=3, d={results.dims[0]} and non-lexical trees."
    )
    page.table(*tables.claims(metrics))


def _cosine(page: Page, metrics: dict[str, Any], results: Results, published: Results) -> None:
    page.heading("Cosine")
    page.text("The mean cosine between the predicted vector and that of the gold tree, on test.")
    dim = results.dims[0]
    page.figure(
        plots.cosine_by_ngram(results, dim), f"The paper's DRP by j, and the other systems, at d={dim}"
    )
    for space in results.spaces:
        page.table(*tables.cosines(results, published, *space))
    page.heading("Paired t-tests")
    page.text(
        "The mean difference in cosine over the test sentences, with t and the two-sided p, uncorrected for "
        "the number of tests. The paper's DRP has the j that dev chose."
    )
    for space in results.spaces:
        page.table(*tables.t_tests(metrics, *space))


def _topology(page: Page, results: Results, published: Results) -> None:
    page.heading("Topology")
    page.text(
        "Spearman's correlation between the similarities of sentence pairs in the predicted and the gold "
        f"space: mean ± standard deviation over {DRAWS} draws of {PAIRS_A_DRAW:,} test pairs. The paper "
        "compares dot products, which largely follow sentence length: “Length alone” ranks each pair by "
        "the product of its numbers of words. Cosines leave length out."
    )
    for title, measure in (("Of dot products", "spearman"), ("Of cosines", "spearman_of_cosines")):
        page.heading(title, 3)
        for space in results.spaces:
            page.table(*tables.topology(results, published, *space, measure))


def _choices(page: Page, results: Results, published: Results) -> None:
    page.heading("The choice of k and j")
    page.text("Each setting is the one with the best mean cosine on dev, which stands in brackets.")
    first = results.spaces[0]
    page.figure(plots.cosine_by_rank(results, *first), f"{space_name(*first)}. A dot marks the chosen k.")
    for space in results.spaces:
        page.table(*tables.choices(results, published, *space))


def _sentence_by_sentence(page: Page, metrics: dict[str, Any]) -> None:
    dim, lexical, decay = target_of(metrics["featured"])
    space = f"{space_name(dim, lexical)}, λ={decay:g}"
    page.heading("Speed and sentence length")
    page.text(
        f"{space}. Time is the CPU time of one thread in this run, from a tagged test sentence to its "
        "vector. For a DSP that is parsing and then encoding. The paper's DRP is timed with j=3 as a fitted "
        "model runs, from a table of n-grams."
    )
    page.table(*tables.speed(metrics))
    page.figure(plots.by_length(metrics), "Running time and cosine by sentence length")
    for table in tables.by_length(metrics):
        page.table(*table)
    page.heading("The linear DRP's best and worst sentences")
    page.text(
        f"{space}. The figures are cosines. The best are among those of {MIN_BEST_TOKENS} words or more."
    )
    for end in ("best", "worst"):
        page.table(*tables.sentences(metrics, end))


def _cost(metrics: dict[str, Any]) -> str:
    cost = metrics["cost"]
    sittings = f", in {cost['sittings']} sittings" * (cost["sittings"] > 1)
    return (
        f"dtkspark {metrics['dtkspark']}, seed {metrics['settings']['seed']}. It took "
        f"{cost['seconds'] / 60:.1f} minutes{sittings}, and {cost['cpu_seconds'] / 60:.1f} minutes of CPU "
        f"time. Threads: {cost['threads']}. metrics.json holds the same figures."
    )
