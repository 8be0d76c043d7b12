"""What ``evaluate``'s figures mean, in sentences."""

from __future__ import annotations

from typing import Any

from dtkspark.messages.plurals import counted

_SIGNIFICANT = 0.05
_FEW_TREES = 100
_NOTABLE_DROP = 0.05
_NOTABLE_TAG_SHARE = 0.01


def verdict(metrics: dict[str, Any]) -> str:
    cosine, floor, scored = metrics["cosine"], metrics["mean_vector_cosine"], _scored(metrics)
    text = f"The model's mean cosine on {counted(scored, 'tree')} is {cosine:.3f}, out of 1."
    if floor is not None:
        text += f" A constant vector, which reads nothing, scores {floor:.3f}."
        if floor < cosine and floor < 1:
            text += f" The model closes {(cosine - floor) / (1 - floor):.0%} of the gap between that and 1."
    if metrics["dev_cosine"] is not None:
        text += f" When it was fitted, its full vectors scored {metrics['dev_cosine']:.3f} on dev trees."
    return text


def parser_verdict(test: dict[str, Any]) -> str:
    difference, p = test["difference"], test["p"]
    if p is None:
        return (
            f"The model's cosine less the parser's is {difference:+.4f} on every tree, so there is no t-test."
        )
    low, high = test["interval"]
    evidence = (
        f"model less parser {difference:+.4f}, 95% interval {low:+.4f} to {high:+.4f}; "
        f"paired t = {test['t']:.2f}, p {'< 0.0001' if p < 1e-4 else f'= {p:.2g}'}"
    )
    if p >= _SIGNIFICANT:
        return f"Neither the model nor the parser is significantly better ({evidence})."
    winner, loser = ("model", "parser") if difference > 0 else ("parser", "model")
    return f"The {winner} beats the {loser} ({evidence})."


def cautions(metrics: dict[str, Any]) -> list[str]:
    cosine, floor, on_dev = metrics["cosine"], metrics["mean_vector_cosine"], metrics["dev_cosine"]
    found = []
    if floor is not None and cosine <= floor:
        found.append("The model is no better than a constant vector here. Fit it on trees more like these.")
    # Reduced vectors score lower on any data.
    if on_dev is not None and cosine < on_dev - _NOTABLE_DROP and not metrics["settings"]["components"]:
        found.append(
            f"The cosine is {on_dev - cosine:.3f} lower than on the model's dev trees. These may differ "
            "from those in genre, length or annotation, and then fitting on trees like these would help."
        )
    if metrics["unknown_tag_share"] >= _NOTABLE_TAG_SHARE:
        found.append(
            f"{metrics['unknown_tag_share']:.1%} of the tokens have tags that the model never saw: "
            f"{' '.join(metrics['unknown_tags'])}"
        )
    if _scored(metrics) < _FEW_TREES:
        found.append(f"Fewer than {_FEW_TREES} trees were scored, so the figures are rough.")
    if metrics["rejects"]:
        found.append(f"Unreadable records are in no figure: {metrics['rejects']:,} set aside.")
    return found


def _scored(metrics: dict[str, Any]) -> int:
    return int(metrics["rows"] - metrics["rows_without_fragments"])
