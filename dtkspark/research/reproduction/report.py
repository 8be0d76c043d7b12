"""report.html: tables and plots, with what a reader needs to interpret each. All come from metrics.json."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from dtkspark.evaluation.breakdown import MIN_BEST_TOKENS
from dtkspark.evaluation.measures import DRAWS, PAIRS_A_DRAW
from dtkspark.messages.plurals import counted
from dtkspark.reports.page import Page
from dtkspark.research.reproduction import plots
from dtkspark.research.reproduction.claims import PAPERS_NGRAM, parser_wins
from dtkspark.research.reproduction.grid import LINEAR, MEAN, NAMES, PAPER, Results, Target, Trial, space_name

Metrics = dict[str, Any]
_MISSING = "–"
_TEXT_SHOWN = 300


def report(metrics: Metrics) -> bytes:
    page = Page("The DRP paper's experiments" + " (quick mode)" * metrics["settings"]["quick"])
    results, published = Results(metrics["results"]), Results(metrics["published"]["results"])
    _introduction(page, metrics, results)
    _cosines(page, results, published)
    _t_tests(page, metrics, results)
    _topology(page, results, published)
    _choices(page, results, published)
    _parsers(page, metrics)
    dim, lexical, decay = Target.of(metrics["featured"])
    featured = f"{space_name(dim, lexical)}, λ={decay:g}"
    _speed(page, metrics, featured)
    _sentences(page, metrics, featured)
    _cost(page, metrics)
    return page.to_bytes()


def summary(metrics: Metrics) -> str:
    """What the command prints last."""
    header, rows, caption = _overview(Results(metrics["results"]))
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    table = [[row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in (header, *rows)]
    lines = [caption, *map("  ".join, table), *parser_wins(metrics)]
    if metrics["rejects"]:
        lines.append(f"{counted(metrics['rejects'], 'record')} set aside: see _rejects.jsonl")
    return "\n".join(lines)


def _overview(results: Results) -> tuple[list[str], list[list[str]], str]:
    dim = results.dims[0]
    targets = [target for target in results.targets if target.dim == dim]
    header = ["System", *(f"{'lexical ' * target.lexical}λ={target.decay:g}" for target in targets)]
    rows = [
        [NAMES[system], *(_number(results.get("cosine", results.best(system, each))) for each in targets)]
        for system in results.systems
    ]
    return header, rows, f"Mean cosine on test, d={dim}, with j, k and ridge chosen on dev"


def _introduction(page: Page, metrics: Metrics, results: Results) -> None:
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
    page.table(*_overview(results))
    for line in parser_wins(metrics):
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
    rows = [[each["claim"], each["verdict"].capitalize(), each["figures"]] for each in metrics["claims"]]
    page.table(["Claim", "Here", "Figures"], rows)


def _cosines(page: Page, results: Results, published: Results) -> None:
    page.heading("Cosine")
    page.text("The mean cosine between the predicted vector and that of the gold tree, on test.")
    page.figure(
        plots.cosine_by_ngram(results), f"The paper's DRP by j, and the other systems, at d={results.dims[0]}"
    )
    for space in results.spaces:
        trials = [
            results.by_decay(system, space, j)
            for system in results.systems
            for j in (results.ngrams if system == PAPER else [None])
        ]
        _beside_published(page, trials, lambda t: _number(results.get("cosine", t)), published, "cosine")


def _t_tests(page: Page, metrics: Metrics, results: Results) -> None:
    page.heading("Paired t-tests")
    page.text(
        "The mean difference in cosine over the test sentences, with t and the two-sided p, uncorrected for "
        "the number of tests. The paper's DRP has the j that dev chose."
    )
    for space in results.spaces:
        rows: dict[str, list[str]] = {}
        for test in metrics["t_tests"]:
            if (test["dim"], test["lexical"]) == space:
                label = f"{NAMES[test['first']]} − {NAMES[test['second']]}"
                cell = f"{test['difference']:+.4f} ({_t_and_p(test)})".replace("-", "−")
                rows.setdefault(label, [label]).append(cell)
        page.table(["Difference", *(f"λ={d:g}" for d in results.decays)], rows.values(), space_name(*space))


def _topology(page: Page, results: Results, published: Results) -> None:
    page.heading("Topology")
    page.text(
        "Spearman's correlation between the similarities of sentence pairs in the predicted and the gold "
        f"space: mean ± standard deviation over {DRAWS} draws of {PAIRS_A_DRAW:,} test pairs. The paper "
        "compares dot products, which largely follow sentence length: “Length alone” ranks each pair by "
        "the product of its numbers of words. Cosines leave length out."
    )
    j = min(PAPERS_NGRAM, results.ngrams[-1])  # as in the published table, unless the run stopped short

    def cell(trial: Trial) -> str:
        key = "spearman_of_lengths" if trial.system == MEAN else measure
        mean = results.get(key, trial)
        return _MISSING if mean is None else f"{_number(mean)} ± {results.get(f'{key}_std', trial):.3f}"

    for title, measure in (("Of dot products", "spearman"), ("Of cosines", "spearman_of_cosines")):
        page.heading(title, 3)
        systems = [system for system in results.systems if system != MEAN or measure == "spearman"]
        for space in results.spaces:
            trials = [results.by_decay(system, space, j if system == PAPER else None) for system in systems]
            _beside_published(page, trials, cell, published, measure)


def _beside_published(
    page: Page, rows: list[list[Trial]], cell: Callable[[Trial], str], published: Results, measure: str
) -> None:
    """A table of one space, with a trial for each λ in a row, and the paper's figures if it has any."""
    header = [f"λ={trial.target.decay:g}" for trial in rows[0]]
    names = {MEAN: "Length alone"} if measure == "spearman" else {}
    cells = [[names.get(row[0].system, row[0].name), *map(cell, row)] for row in rows]
    theirs = [[published.get(measure, trial) for trial in row] for row in rows]
    if any(map(any, theirs)):
        header += [f"Published, WSJ, {decay}" for decay in header]
        cells = [[*ours, *map(_number, figures)] for ours, figures in zip(cells, theirs, strict=True)]
    page.table(["System", *header], cells, space_name(*rows[0][0].target[:2]))


def _choices(page: Page, results: Results, published: Results) -> None:
    page.heading("The choice of k and j")
    page.text("Each setting is the one with the best mean cosine on dev, which stands in brackets.")
    page.figure(plots.cosine_by_rank(results), f"{space_name(*results.spaces[0])}. A dot marks the chosen k.")

    def tuned(setting: str, trials: list[Trial]) -> list[str]:
        return [f"{results.get(setting, t):g} ({_number(results.get('dev_cosine', t))})" for t in trials]

    for space in results.spaces:
        papers = [results.by_decay(PAPER, space, j) for j in results.ngrams]
        rows = [[f"k for j={trials[0].max_ngram}", *tuned("rank", trials)] for trials in papers]
        rows.append(["Best j", *(str(results.best(PAPER, trial.target).max_ngram) for trial in papers[0])])
        rows.append(["Ridge of linear", *tuned("ridge", results.by_decay(LINEAR, space))])
        header = ["Setting", *(f"λ={decay:g}" for decay in results.decays)]
        if any(theirs := [published.get("rank", trials[0]) for trials in papers]):
            header.append("Published, WSJ")
            rows = [[*each, str(k or _MISSING)] for each, k in zip(rows, [*theirs, None, None], strict=True)]
        page.table(header, rows, space_name(*space))


def _parsers(page: Page, metrics: Metrics) -> None:
    page.heading("The parsers")
    page.text(
        "Labelled brackets on test, given gold tags, without punctuation. "
        "A failed parse has no brackets, and its vector is that of one flat phrase."
    )
    shares = ("precision", "recall", "f1", "exact")
    rows = [
        [NAMES[system], *(f"{scores[share]:.1%}" for share in shares), f"{scores['failed']:,}"]
        for system, scores in metrics["parsers"].items()
    ]
    page.table(["Parser", "Precision", "Recall", "Bracket F1", "Exact trees", "Failed parses"], rows)


def _speed(page: Page, metrics: Metrics, space: str) -> None:
    page.heading("Speed and sentence length")
    page.text(
        f"{space}. Time is the CPU time of one thread in this run, from a tagged test sentence to its "
        "vector. For a DSP that is parsing and then encoding. The paper's DRP is timed with j=3 as a fitted "
        "model runs, from a table of n-grams."
    )
    rates, ratios = metrics["speed"]["sentences_a_second"], metrics["speed"]["drp_to_dsp"]
    rows = [
        [NAMES[system], _rounded(rate)]
        + [f"{_rounded(ratios[system][dsp])}×" if system in ratios else _MISSING for dsp in ratios[PAPER]]
        for system, rate in rates.items()
    ]
    page.table(["System", "Sentences a second", *(f"Against {NAMES[dsp]}" for dsp in ratios[PAPER])], rows)
    page.figure(plots.by_length(metrics), "Running time and cosine by sentence length")
    for measure, caption, show in (
        ("seconds", "Milliseconds a sentence", lambda seconds: _rounded(1000 * seconds)),
        ("cosine", "Mean cosine", _number),
    ):
        columns = metrics["by_length"][measure]
        rows = [
            [_range(each["shortest"], each["longest"]), f"{each['sentences']:,}", *map(show, values)]
            for each, *values in zip(metrics["by_length"]["bins"], *columns.values(), strict=True)
        ]
        page.table(["Words", "Sentences", *(NAMES[system] for system in columns)], rows, caption)


def _sentences(page: Page, metrics: Metrics, space: str) -> None:
    page.heading("The linear DRP's best and worst sentences")
    page.text(
        f"{space}. The figures are cosines. The best are among those of {MIN_BEST_TOKENS} words or more."
    )
    systems = [LINEAR, PAPER, *metrics["parsers"]]
    for end, shown in metrics["sentences"].items():
        rows = [
            [each["text"][:_TEXT_SHOWN] + " …" * (len(each["text"]) > _TEXT_SHOWN), str(each["words"])]
            + [_number(each["cosine"][system]) for system in systems]
            for each in shown
        ]
        page.table(["Sentence", "Words", *(NAMES[system] for system in systems)], rows, f"The {end}")


def _cost(page: Page, metrics: Metrics) -> None:
    cost = metrics["cost"]
    sittings = f", in {cost['sittings']} sittings" * (cost["sittings"] > 1)
    page.heading("This run")
    page.text(
        f"dtkspark {metrics['dtkspark']}, seed {metrics['settings']['seed']}. It took "
        f"{cost['seconds'] / 60:.1f} minutes{sittings}, and {cost['cpu_seconds'] / 60:.1f} minutes of CPU "
        f"time. Threads: {cost['threads']}. metrics.json holds the same figures."
    )


def _range(low: int, high: int) -> str:
    return f"{low}–{high}" if low < high else str(low)


def _number(value: float | None) -> str:
    return _MISSING if value is None else f"{value:z.3f}".replace("-", "−")


def _rounded(value: float) -> str:
    """To three significant digits, with no exponent."""
    return f"{float(f'{value:.3g}'):,.9f}".rstrip("0").rstrip(".")


def _t_and_p(test: dict[str, Any]) -> str:
    if test["t"] is None or test["p"] is None:
        return "no test"
    return f"t={test['t']:.1f}, " + ("p<0.001" if test["p"] < 0.001 else f"p={test['p']:.3f}")
