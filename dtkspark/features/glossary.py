"""Fragments in a linguist's words, for the labels of the Penn Treebank and of Universal Dependencies."""

from __future__ import annotations

import re
from typing import NamedTuple

from dtkspark.errors import DtkError
from dtkspark.features.patterns import GAP, Pattern
from dtkspark.syntax.tree import Tree
from dtkspark.text.spelling import BRACKETS

# A ~ stands where the plural has its s.
_PHRASES = {
    "S": "clause~",
    "SBAR": "subordinate clause~",
    "SBARQ": "wh-question~",
    "SQ": "question clause~",
    "SINV": "inverted clause~",
    "FRAG": "sentence fragment~",
    "NP": "noun phrase~",
    "NML": "compound modifier~",
    "VP": "verb phrase~",
    "PP": "prepositional phrase~",
    "ADJP": "adjective phrase~",
    "ADVP": "adverbial~",
    "QP": "quantity phrase~",
    "PRN": "parenthetical~",
    "PRT": "particle phrase~",
    "INTJ": "interjection phrase~",
    "CONJP": "complex conjunction~",
    "UCP": "mixed coordination~",
    "LST": "list marker~",
    "WHNP": "wh-noun phrase~",
    "WHADVP": "wh-adverbial~",
    "WHADJP": "wh-adjective phrase~",
    "WHPP": "fronted preposition~ with a wh-word",
    "EDITED": "false start~",
}
_TAGS = {
    "NN": "singular noun~",
    "NNS": "plural noun~",
    "NNP": "proper noun~",
    "NNPS": "plural proper noun~",
    "PRP": "personal pronoun~",
    "PRP$": "possessive pronoun~",
    "POS": "genitive~",
    "EX": "existential “there”",
    "DT": "determiner~",
    "PDT": "predeterminer~",
    "CD": "numeral~",
    "JJ": "adjective~",
    "JJR": "comparative~",
    "JJS": "superlative~",
    "RB": "adverb~",
    "RBR": "comparative adverb~",
    "RBS": "superlative adverb~",
    "RP": "particle~",
    "VB": "base-form verb~",
    "VBD": "past-tense verb~",
    "VBZ": "third-person present verb~",
    "VBP": "non-third-person present verb~",
    "VBG": "-ing form~",
    "VBN": "past participle~",
    "MD": "modal~",
    "TO": "“to”",
    "IN": "preposition~ or subordinator~",
    "CC": "coordinator~",
    "WDT": "wh-determiner~",
    "WP": "wh-pronoun~",
    "WP$": "“whose”",
    "WRB": "wh-adverb~",
    "UH": "interjection~",
    "FW": "foreign word~",
    "SYM": "symbol~",
    "HYPH": "hyphen~",
    "$": "currency sign~",
    ".": "final stop~",
    ",": "comma~",
    ":": "colon~ or dash-like mark~",
    '"': "quotation mark~",
    "``": "opening quote~",
    "''": "closing quote~",
    "-LRB-": "bracket~",
    "-RRB-": "closing bracket~",
}
_UNIVERSAL = {
    "NOUN": "noun~",
    "PROPN": "proper noun~",
    "PRON": "pronoun~",
    "VERB": "verb~",
    "AUX": "auxiliary verb~",
    "ADJ": "adjective~",
    "ADV": "adverb~",
    "ADP": "adposition~",
    "DET": "determiner~",
    "NUM": "numeral~",
    "CCONJ": "coordinator~",
    "SCONJ": "subordinator~",
    "PART": "particle~",
    "PUNCT": "punctuation",
    "root": "sentence~",
    "nsubj": "subject~",
    "nsubj:pass": "passive subject~",
    "csubj": "clausal subject~",
    "obj": "object~",
    "iobj": "indirect object~",
    "obl": "oblique~",
    "ccomp": "complement clause~",
    "xcomp": "open complement~",
    "advcl": "adverbial clause~",
    "acl": "adnominal clause~",
    "acl:relcl": "relative clause~",
    "advmod": "adverbial~",
    "amod": "attributive adjective~",
    "nmod": "nominal modifier~",
    "nmod:poss": "possessor~",
    "nummod": "numeric modifier~",
    "appos": "apposition~",
    "compound": "compound~",
    "flat": "multiword name~",
    "conj": "conjunct~",
    "cc": "coordinator~",
    "cop": "copula~",
    "aux": "auxiliary verb~",
    "aux:pass": "passive auxiliary verb~",
    "case": "case marker~",
    "mark": "subordinator~",
    "det": "determiner~",
    "expl": "expletive~",
    "discourse": "discourse marker~",
    "vocative": "vocative~",
    "parataxis": "paratactic clause~",
    "punct": "punctuation",
}
_LABELS = _PHRASES | _TAGS | _UNIVERSAL

_PRONOUN = r"(?:PRP\$?|PRON)"
_BE = r"\(VB\w? (?:am|are|is|was|were|be|been|being|'m|'re)\)"
_OTHERS = re.escape(GAP)
# Each matches fragments of one family only, so their counts add up to the construction's.
_COUNTED = {
    "first-person singular pronouns": rf"\({_PRONOUN} (?:i|me|my|mine|myself)\)",
    "first-person plural pronouns": rf"\({_PRONOUN} (?:we|us|our|ours|ourselves)\)",
    "second-person pronouns": rf"\({_PRONOUN} (?:you|your|yours|yourself|yourselves)\)",
    "third-person singular pronouns": rf"\({_PRONOUN} (?:he|him|his|himself|she|her|hers|herself)\)",
    "third-person plural pronouns": rf"\({_PRONOUN} (?:they|them|their|theirs|themselves)\)",
    "definite articles": r"\((?:DT|DET) the\)",
    "indefinite articles": r"\((?:DT|DET) an?\)",
    "demonstratives": r"\((?:DT|DET) (?:this|that|these|those)\)",
    "of-phrases": r"\((?:IN|ADP) of\)",
    "negation": r"\((?:RB|PART) (?:not|n't)\)",
    "contractions": r"\((?:VB\w?|MD|RB|AUX) (?:'s|'m|'re|'ve|'ll|'d|n't)\)",
    "modals of obligation": r"\((?:MD|AUX) (?:must|should|shall|ought)\)",
    "modals of possibility": r"\((?:MD|AUX) (?:can|ca|could|may|might)\)",
    "modals of prediction": r"\((?:MD|AUX) (?:will|wo|would|'ll)\)",
    "passives": rf"{_BE} (?:RB )?VBN",
    "progressives": rf"{_BE} (?:RB )?VBG",
    "perfects": r"\(VB\w? (?:have|has|had|having|'ve)\) (?:RB )?VBN",
    "copular clauses": rf"\(VP {_OTHERS} {_BE} (?:NP|ADJP) {_OTHERS}\)",
    "to-infinitives": rf"\(VP TO {_OTHERS}\)",
    "that-clauses": rf"\(SBAR \(IN that\) {_OTHERS}\)",
    "conditional clauses": rf"\(SBAR \(IN (?:if|unless)\) {_OTHERS}\)",
    "because-clauses": rf"\(SBAR \(IN because\) {_OTHERS}\)",
    "concessive clauses": rf"\(SBAR \(IN (?:although|though|whereas)\) {_OTHERS}\)",
    "relative and other wh-clauses": rf"\(SBAR WHNP {_OTHERS}\)",
    "reduced relative clauses": rf"\(NP {_OTHERS} NP VP {_OTHERS}\)",
    "nouns modified by a prepositional phrase": rf"\(NP {_OTHERS} NP PP {_OTHERS}\)",
    "attributive adjectives": rf"\(NP {_OTHERS} JJ NNS? {_OTHERS}\)",
    "noun compounds": rf"\(NP {_OTHERS} NN NNS? {_OTHERS}\)",
    "coordinated nouns": rf"\(NP {_OTHERS} CC (?:NP|NN|NNS|NNP) {_OTHERS}\)",
    "coordinated verb phrases": rf"\(VP {_OTHERS} CC VP {_OTHERS}\)",
    "coordinated clauses": rf"\(S {_OTHERS} CC S {_OTHERS}\)",
    "sentence-initial coordinators": rf"\(S CC {_OTHERS}\)",
    "fronted prepositional phrases": rf"\(S PP {_OTHERS}\)",
    "fronted subordinate clauses": rf"\(S SBAR {_OTHERS}\)",
    "question marks": r"\((?:\.|PUNCT) \?+\)",
    "exclamation marks": r"\((?:\.|PUNCT) !+\)",
    "semicolons": r"\(\S+ ;\)",
    "dashes": r"\(\S+ (?:--+|—|–)\)",
    "colons": r"\(\S+ :\)",
}
# Productions that are just the usual form of a construction.
_USUAL = {
    "prepositional phrases": r"\(PP (?:IN|TO) NP\)",
    "plain declarative sentences": r"\(S NP VP \.\)",
    "embedded clauses": r"\(S NP VP\)",
    "imperatives and other subjectless sentences": r"\(S VP \.\)",
    "non-finite clauses": r"\(S VP\)",
    "coordinated clauses": r"\(S S (?:, )?CC S(?: \.)?\)",
    "sentence-initial coordinators": r"\(S CC NP VP \.\)",
    "fronted prepositional phrases": r"\(S PP (?:, )?NP VP \.\)",
    "fronted subordinate clauses": r"\(S SBAR (?:, )?NP VP \.\)",
    "fronted adverbials": r"\(S ADVP (?:, )?NP VP \.\)",
    "questions with a wh-noun phrase": r"\(SBARQ WHNP SQ \.\)",
    "questions with a wh-adverb": r"\(SBARQ WHADVP SQ \.\)",
    "“which” or “what” with a noun": r"\(WHNP WDT NNS?\)",
    "adverbs before the verb": r"\(S NP ADVP VP(?: \.)?\)",
    "verbless sentences": r"\(FRAG NP \.\)",
    "to-infinitives": r"\(VP TO VP\)",
    "modal verb phrases": r"\(VP MD (?:RB )?VP\)",
    "past-tense transitive verbs": r"\(VP VBD NP\)",
    "past participles with a prepositional phrase": r"\(VP VBN PP\)",
    "coordinated verb phrases": r"\(VP VP (?:, )?CC VP\)",
    "coordinated nouns": r"\(NP (?:NP|NNS?) (?:, )?CC (?:NP|NNS?)\)",
    "clauses with a subordinator": r"\(SBAR IN S\)",
    "clauses with no complementiser": r"\(SBAR S\)",
    "relative and other wh-clauses": r"\(SBAR WHNP S\)",
    "nouns with a relative clause": r"\(NP NP (?:, )?SBAR(?: ,)?\)",
    "reduced relative clauses": r"\(NP NP VP\)",
    "nouns modified by a prepositional phrase": r"\(NP NP PP\)",
    "appositions": r"\(NP NP , NP(?: ,)?\)",
    "nouns with a determiner": r"\(NP DT NN\)",
    "nouns with a determiner and an adjective": r"\(NP DT JJ NN\)",
    "bare singular nouns": r"\(NP NN\)",
    "bare plurals": r"\(NP NNS\)",
    "multiword names": r"\(NP NNP(?: NNP)+\)",
}
_COUNTED_AS = {name: re.compile(pattern) for name, pattern in _COUNTED.items()}
_USUAL_AS = {name: re.compile(pattern) for name, pattern in _USUAL.items()}
# These only repeat what other labels and constructions count.
_REPEATED = frozenset(
    {"cc", "aux", "mark", "det", "punct", "-RRB-", "''", ":", "PRP", "PRT", "INTJ", "WHADVP"}
)


class _Phrase(NamedTuple):
    label: str
    children: list[_Phrase]

    @property
    def is_tagged_word(self) -> bool:
        only = self.children[0] if len(self.children) == 1 else None
        is_phrase = self.label in _PHRASES or self.label.islower()
        return only is not None and not only.children and not is_phrase and not only.label.isupper()


def constructions_in(fragment: str) -> list[str]:
    """The named constructions whose count includes this fragment's."""
    if fragment in _LABELS:
        return [] if fragment in _REPEATED else [_plural(fragment)]
    return [name for name, pattern in _COUNTED_AS.items() if pattern.fullmatch(fragment)]


def describe(fragment: str) -> str:
    """The fragment in words. A label that the glossary lacks stands as it is.

    >>> describe("(PP IN NP)"), describe("(VP ... (PP (IN by) ...))")
    ('prepositional phrases', 'verb phrases that end in prepositional phrase (“by” + …)')
    """
    for name, pattern in _USUAL_AS.items():
        if pattern.fullmatch(fragment):
            return name
    try:
        top, *rest = map(_phrase, Pattern.read(fragment).parts)
    except DtkError:  # a treebank may have a label, such as an arrow, that no query could name
        return fragment
    if rest or top.is_tagged_word:
        return _joined([top, *rest])
    parts = [each for each in top.children if each.label != GAP or each.children]
    if not parts:
        return _plural(top.label)
    if len(top.children) == 1 and not parts[0].children:
        return _plural(parts[0].label)
    is_open = top.children[0] is not parts[0], top.children[-1] is not parts[-1]
    link = {(True, True): "with", (True, False): "that end in", (False, True): "that start with"}
    inside = top.children[is_open[0] : len(top.children) - is_open[1]]
    return f"{_plural(top.label)} {link.get(is_open, 'made of')} {_joined(inside)}"


def _phrase(tree: Tree) -> _Phrase:
    waiting: list[_Phrase] = []
    for label, arity in zip(tree.labels, tree.arities, strict=True):
        children = [waiting.pop() for _ in range(arity)]
        waiting.append(_Phrase(label, children[::-1]))
    return waiting[0]


def _joined(parts: list[_Phrase]) -> str:
    return " + ".join(map(_as_part, parts))


def _as_part(part: _Phrase) -> str:
    if part.is_tagged_word:
        word = part.children[0].label
        return f"“{BRACKETS.get(word.upper(), word)}”"
    if part.label == GAP:
        return "…"
    name = _LABELS[part.label].replace("~", "") if part.label in _LABELS else part.label
    return f"{name} ({_joined(part.children)})" if part.children else name


def _plural(label: str) -> str:
    return _LABELS[label].replace("~", "s") if label in _LABELS else label
