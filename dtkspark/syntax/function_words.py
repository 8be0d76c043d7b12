"""Which words carry grammar and not a topic. Stored vectors and vocabularies depend on this rule."""

from __future__ import annotations

from dtkspark.syntax.tags import UNIVERSAL_TAGS

FUNCTION = "function"
"""The value of ``lexical`` that keeps these words and no others."""

CLOSED_TAGS = frozenset({"ADP", "AUX", "CCONJ", "CONJ", "DET", "PART", "PRON", "PRT", "PUNCT", "SCONJ"})
"""The closed classes of Universal Dependencies, which serve every language."""
OPEN_TAGS = UNIVERSAL_TAGS - CLOSED_TAGS

_DETERMINERS = """a an the this that these those each every either neither some any no all both half several
many much more most few fewer little less least enough such other others another own same one"""
_PRONOUNS = """i me my mine myself you your yours yourself yourselves he him his himself she her hers herself
it its itself we us our ours ourselves they them their theirs themselves oneself thou thee thy thine ye 'em
someone somebody something anyone anybody anything everyone everybody everything nobody nothing none there
who whom whose which what whoever whatever whichever when where why how whenever wherever whence whither
whereby wherein whereupon"""
_PREPOSITIONS = """aboard about above across after against along alongside amid amidst among amongst around as
at before behind below beneath beside besides between beyond by despite down during except for from in inside
into like near of off on onto opposite out outside over past per round since through throughout till to toward
towards under underneath unlike until unto up upon versus via with within without"""
_CONJUNCTIONS = (
    "and or but nor so yet although though because if unless whether while whilst whereas than lest"
)
_AUXILIARIES = """be am is are was were been being have has had having do does did doing done can cannot could
may might must shall should will would ought ca wo sha ai 's 'm 're 've 'd 'll not n't"""
_ADVERBS = """very too quite rather somewhat almost nearly hardly scarcely barely just only even merely also
again already always never ever often sometimes seldom once twice soon still now then here ago away back forth
apart aside together else otherwise instead however therefore thus hence moreover furthermore nevertheless
nonetheless meanwhile afterwards afterward anyhow anyway somehow somewhere anywhere everywhere nowhere perhaps
maybe indeed altogether far further well yes oh ah"""
_BRACKETS = "-lrb- -rrb- -lsb- -rsb- -lcb- -rcb-"
_ENGLISH = frozenset(
    " ".join(
        [_DETERMINERS, _PRONOUNS, _PREPOSITIONS, _CONJUNCTIONS, _AUXILIARIES, _ADVERBS, _BRACKETS]
    ).split()
)


def is_listed(word: str) -> bool:
    """Whether it is punctuation or an English function word, whatever its tag."""
    return word.lower().replace("’", "'") in _ENGLISH or not (word.isalpha() or any(map(str.isalnum, word)))


def is_function_word(word: str, tag: str) -> bool:
    """A universal tag decides alone. Under any other the word does, so a tagging error changes nothing."""
    return tag in CLOSED_TAGS or (tag not in OPEN_TAGS and is_listed(word))
