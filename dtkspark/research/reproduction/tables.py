"""The tables of the report, as text. Each is a function of the figures in metrics.json."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from dtkspark.messages.plurals import counted
from dtkspark.research.reproduction.grid import (
    DRPS,
    DSPS,
    LINEAR,
    MEAN,
    NAMES,
    PAPER,
    Target,
    Trial,
    space_name,
)
from dtkspark.research.reproduction.results import Results, target_of

Metrics = dict[str, Any]
SIGNIFICANT = 0.05
_MISSING = "–"
_TEXT_SHOWN = 300


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    caption: str = ""


def overview(results: Results, dim: int) -> Table:
    targets = [target for target in results.targets if target.dim == dim]
    header = [f"{'lexical ' * target.lexical}λ={target.decay:g}" for target in targets]
    rows = [
        [NAMES[system], *(_number(results.get("cosine", results.best(system, each))) for each in targets)]
        for system in results.systems
    ]
    return Table(
        ["System", *header], rows, f"Mean cosine on test, d={dim}, with j, k and ridge chosen on dev"
    )


def summary(metrics: Metrics) -> str:
    """What the command prints last."""
    results = Results(metrics["results"])
    header, rows, caption = overview(results, results.dims[0])
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in (header, *rows)
    ]
    rejects = [f"{counted(metrics['rejects'], 'record')} set aside: see _rejects.jsonl"] * bool(
        metrics["rejects"]
    )
    return "\n".join([caption, *lines, *parser_wins(metrics), *rejects])


def parser_wins(metrics: Metrics) -> list[str]:
    """Sentences that say where a DSP's cosine is significantly above a DRP's."""
    lines = []
    for dsp, drp in ((dsp, drp) for dsp in metrics["parsers"] for drp in DRPS):
        tests = [test for test in metrics["t_tests"] if (test["first"], test["second"]) == (drp, dsp)]
        won = [test for test in tests if test["difference"] < 0 and _is_significant(test)]
        if won:
            lead = -min(test["difference"] for test in won)
            spaces = f"{len(won)} of {len(tests)} spaces" if len(tests) > 1 else "this space"
            lines.append(
                f"{NAMES[dsp]} beats {NAMES[drp]} in {spaces}, by up to {lead:.3f} (p < {SIGNIFICANT})."
            )
    return lines or [f"No DSP has a significantly higher cosine than a DRP (p < {SIGNIFICANT})."]


def claims(metrics: Metrics) -> Table:
    rows = [[each["claim"], each["verdict"].capitalize(), each["figures"]] for each in metrics["claims"]]
    return Table(["Claim", "Here", "Figures"], rows)


def cosines(results: Results, published: Results, dim: int, lexical: bool) -> Table:
    trials = [
        (system, j) for system in results.systems for j in (results.ngrams if system == PAPER else [None])
    ]
    targets = [Target(dim, lexical, decay) for decay in results.decays]
    rows = [[Trial(system, target, j) for target in targets] for system, j in trials]
    header = ["System", *_decays(targets)]
    cells = [[row[0].name, *(_number(results.get("cosine", trial)) for trial in row)] for row in rows]
    return _with_published(Table(header, cells, space_name(dim, lexical)), rows, published, "cosine")


def topology(results: Results, published: Results, dim: int, lexical: bool, measure: str) -> Table:
    """The paper's DRP has j=3 here, as in the published table, unless the run stopped short of that."""
    j = min(3, results.ngrams[-1])
    targets = [Target(dim, lexical, decay) for decay in results.decays]
    systems = [system for system in results.systems if system != MEAN or measure == "spearman"]
    rows = [[Trial(each, target, j if each == PAPER else None) for target in targets] for each in systems]

    def cell(trial: Trial) -> str:
        key = "spearman_of_lengths" if trial.system == MEAN else measure
        mean = results.get(key, trial)
        return _MISSING if mean is None else f"{_number(mean)} ± {results.get(f'{key}_std', trial):.3f}"

    cells = [["Length alone" if row[0].system == MEAN else row[0].name, *map(cell, row)] for row in rows]
    table = Table(["System", *_decays(targets)], cells, space_name(dim, lexical))
    return _with_published(table, rows, published, measure)


def choices(results: Results, published: Results, dim: int, lexical: bool) -> Table:
    targets = [Target(dim, lexical, decay) for decay in results.decays]

    def row(label: str, cell: Callable[[Target], Any]) -> list[str]:
        return [label, *(str(cell(target)) for target in targets)]

    def tuned(setting: str, trial: Trial) -> str:
        return f"{results.get(setting, trial):g} ({_number(results.get('dev_cosine', trial))})"

    papers = [[Trial(PAPER, target, j) for target in targets] for j in results.ngrams]
    rows = [[f"k for j={each[0].max_ngram}", *(tuned("rank", trial) for trial in each)] for each in papers]
    rows.append(row("Best j", lambda target: results.best(PAPER, target).max_ngram))
    rows.append(row("Ridge of linear", lambda target: tuned("ridge", Trial(LINEAR, target))))
    header = ["Setting", *_decays(targets)]
    theirs = [published.get("rank", each[0]) for each in papers]
    if any(theirs):
        header.append("Published, WSJ")
        rows = [[*each, str(k or _MISSING)] for each, k in zip(rows, [*theirs, None, None], strict=True)]
    return Table(header, rows, space_name(dim, lexical))


def t_tests(metrics: Metrics, dim: int, lexical: bool) -> Table:
    tests = [test for test in metrics["t_tests"] if (test["dim"], test["lexical"]) == (dim, lexical)]
    rows: dict[str, list[str]] = {}
    for test in tests:
        label = f"{NAMES[test['first']]} − {NAMES[test['second']]}"
        rows.setdefault(label, [label]).append(
            f"{test['difference']:+.4f} ({_t_and_p(test)})".replace("-", "−")
        )
    targets = list(dict.fromkeys(map(target_of, tests)))
    return Table(["Difference", *_decays(targets)], list(rows.values()), space_name(dim, lexical))


def parsers(metrics: Metrics) -> Table:
    shares = ("precision", "recall", "f1", "exact")
    rows = [
        [NAMES[system], *(f"{scores[share]:.1%}" for share in shares), f"{scores['failed']:,}"]
        for system, scores in metrics["parsers"].items()
    ]
    return Table(["Parser", "Precision", "Recall", "Bracket F1", "Exact trees", "Failed parses"], rows)


def speed(metrics: Metrics) -> Table:
    rates, ratios = metrics["speed"]["sentences_a_second"], metrics["speed"]["drp_to_dsp"]
    timed = [dsp for dsp in DSPS if dsp in rates]
    rows = [
        [NAMES[system], _rounded(rate)]
        + [f"{_rounded(ratios[system][dsp])}×" if system in ratios else _MISSING for dsp in timed]
        for system, rate in rates.items()
    ]
    return Table(["System", "Sentences a second", *(f"Against {NAMES[dsp]}" for dsp in timed)], rows)


def by_length(metrics: Metrics) -> Iterator[Table]:
    bins = metrics["by_length"]["bins"]
    measures: dict[str, tuple[str, Callable[[Any], str]]] = {
        "seconds": ("Milliseconds a sentence", lambda seconds: _rounded(1000 * seconds)),
        "cosine": ("Mean cosine", _number),
    }
    for measure, (caption, show) in measures.items():
        columns = metrics["by_length"][measure]
        rows = [
            [_range(each["shortest"], each["longest"]), f"{each['sentences']:,}", *map(show, values)]
            for each, *values in zip(bins, *columns.values(), strict=True)
        ]
        yield Table(["Words", "Sentences", *(NAMES[system] for system in columns)], rows, caption)


def sentences(metrics: Metrics, end: str) -> Table:
    systems = [LINEAR, PAPER, *metrics["parsers"]]
    rows = [
        [each["text"][:_TEXT_SHOWN] + " …" * (len(each["text"]) > _TEXT_SHOWN), str(each["words"])]
        + [_number(each["cosine"][system]) for system in systems]
        for each in metrics["sentences"][end]
    ]
    return Table(["Sentence", "Words", *(NAMES[system] for system in systems)], rows, f"The {end}")


def _with_published(
    table: Table, trials: Sequence[Sequence[Trial]], published: Results, measure: str
) -> Table:
    theirs = [[published.get(measure, trial) for trial in row] for row in trials]
    if not any(map(any, theirs)):
        return table
    header = [*table.header, *(f"Published, WSJ, {decay}" for decay in table.header[1:])]
    rows = [[*ours, *map(_number, figures)] for ours, figures in zip(table.rows, theirs, strict=True)]
    return Table(header, rows, table.caption)


def _decays(targets: Sequence[Target]) -> list[str]:
    return [f"λ={target.decay:g}" for target in targets]


def _range(low: int, high: int) -> str:
    return f"{low}–{high}" if low < high else str(low)


def _number(value: float | None) -> str:
    return _MISSING if value is None else f"{value:z.3f}".replace("-", "−")


def _rounded(value: float) -> str:
    """To three significant digits, with no exponent."""
    return f"{float(f'{value:.3g}'):,.9f}".rstrip("0").rstrip(".")


def _is_significant(test: dict[str, Any]) -> bool:
    return test["p"] is not None and test["p"] < SIGNIFICANT


def _t_and_p(test: dict[str, Any]) -> str:
    if test["t"] is None or test["p"] is None:
        return "no test"
    return f"t={test['t']:.1f}, " + ("p<0.001" if test["p"] < 0.001 else f"p={test['p']:.3f}")
