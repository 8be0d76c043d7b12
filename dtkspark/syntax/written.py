"""A treebank's sentence as its author wrote it, from which a tokeniser can be learned."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Written:
    text: str
    tokens: list[str]
    """The stretches of ``text`` that are tokens, in order. One may hold a space."""
    sizes: list[int]
    """How many of the tree's words each token stands for: 2 for Portuguese ``do``, which is ``de o``."""


def as_written(
    text: str | None, tokens: list[str], sizes: list[int], joined: list[bool], shows_spacing: bool
) -> Written | None:
    """``joined`` marks the tokens with no space after them. It stands in for a missing or wrong ``text``.

    Where no token is so marked, that says something only in a treebank that ``shows_spacing``.
    """
    if text is not None and _spells(tokens, text):
        return Written(text, tokens, sizes)
    if not (shows_spacing or any(joined)):
        return None
    spaced = (token if is_joined else f"{token} " for token, is_joined in zip(tokens, joined, strict=True))
    return Written("".join(spaced).removesuffix(" "), tokens, sizes)


def _spells(tokens: list[str], text: str) -> bool:
    """Whether the text is the tokens in order, with only white space around them."""
    end = 0
    for token in tokens:
        start = text.find(token, end)
        if start < 0 or text[end:start].strip():
            return False
        end = start + len(token)
    return not text[end:].strip()
