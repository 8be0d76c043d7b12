"""Whether the words after a quotation say who spoke it: ``Ann wondered aloud``, but not ``Ann left``."""

from __future__ import annotations

import re

from dtkspark.text import english

_TO_SOMEONE = """
    admonish advise answer ask assure beg beseech caution challenge chide coax command congratulate correct
    counsel dare encourage entreat exhort greet implore inform instruct interrogate interrupt invite order
    press prod prompt question quiz reassure rebuke remind reprimand reproach reprove scold taunt tease tell
    urge warn
"""
_ALONE = """
    accuse acknowledge add admit affirm agree allow announce apologise apologize appeal argue assent assert
    aver babble bark bawl begin bellow blare bleat blubber blurt bluster boast boom brag bray breathe cackle
    cajole call chant chatter cheer chime chirp chirrup choke chortle chorus chuckle claim comment complain
    concede conclude concur confess confide confirm consider console contend continue coo counter croak
    croon crow cry curse decide declaim declare demand demur deny drawl drone echo ejaculate elaborate
    emphasise emphasize enquire enthuse exclaim explain explode expostulate exult falter finish fret fume
    gasp gibe giggle gloat grate gripe groan grouse growl grumble grunt guess gulp gurgle gush hazard hint
    hiss holler hoot howl huff inquire insist interject interpose intone jabber jeer jest joke lament laugh
    lie lisp maintain manage marvel mention mimic moan mock mouth mumble murmur muse mutter nag note object
    observe offer opine pant persist pipe plead ponder pout pray preach probe proclaim promise pronounce
    propose protest purr pursue quaver query quip quote rage rail rant rasp rave read reason recall recite
    recommend reflect reiterate rejoin relate remark remonstrate repeat reply report request respond resume
    retort return reveal roar rumble say scoff scream screech seethe shout shriek shrill sigh sing slur snap
    snarl sneer snicker sniff sniffle snigger snort sob soothe speak speculate spit splutter sputter squawk
    squeak squeal stammer state stress stutter suggest swear text think threaten thunder trill tweet type
    utter venture voice volunteer vow wail weep wheedle wheeze whimper whine whinge whisper whoop wonder write
    yell yelp
"""
_IRREGULAR = {"beseech": "besought", "tell": "told", "begin": "began", "mimic": "mimicked", "plead": "pled"}
_IRREGULAR |= {"say": "said", "sing": "sang", "speak": "spoke", "spit": "spat", "swear": "swore"}
_IRREGULAR |= {"think": "thought", "weep": "wept", "write": "wrote"}

_PRONOUNS = frozenset(["He", "She", "They", "We", "You"])
_PLAINEST = frozenset(
    ["said", "says", "asked", "asks", "replied", "answered", "shouted", "cried", "exclaimed"]
)
_NO_NAMES = english.STARTERS - {"don", "hope", "love", "happy"}
_NAME = r"(?![a-z])[^\W\d_][\w'’-]{0,30}+\.?"
_PARTICLE = "(?:de|del|da|di|du|van|von|der|den|bin|al|el|la|le|and|of|the)"
_PERSON = r"(?:him|them|me|us|everyone|(?:her|his|the|their|my|our|an?)(?:\ \w++){1,2}?|her|\w+self)"
_ADVERB = r"(?:\w{2,20}ly|again|aloud|back|out|up|then|now|once|later|next|too|instead|almost|just|still)"
_DEGREE = r"(?:a\ little|a\ bit|rather|somewhat|very|quite|too|so|more|most)"
_TAG = re.compile(
    rf"""(?P<speaker>{_NAME})(?:\ (?:{_PARTICLE}\ ){{0,2}}{_NAME}){{0,3}}(?:(?<=['’]s)\ \w++)??
    \ (?P<helper>(?:had|has|would|will|kept|was|is)\ )?(?:{_ADVERB}\ )?
    (?: (?:wanted|wants|demanded)\ to\ know | (?:cut|put|broke|chimed|butted)\ in | (?:went|goes)\ on
      | (?:asked|demanded|[ei]nquired)\ of\ (?:{_PERSON}|{_NAME})
      | (?P<verb>[a-z]++)(?P<hearer>\ (?:{_PERSON}|{_NAME}(?:\ {_NAME})?))?? )
    (?:(?:\ {_DEGREE}){{0,2}}\ {_ADVERB}){{0,2}}
    (?: [.,;:!—–] | \ ?- | \s*+$
      | \ (?:in|with|as|at|from|through|under|over|between|after|before|while|when|without|across|into|and)\b
      | \ to\ (?:{_PERSON}\b|no|[A-Z]) | \ for\ the\ \w+\ time | \ (?:one|the\ next)\ (?:day|night|morning)
    )""",
    re.VERBOSE,
)


def _forms(verbs: str) -> dict[str, bool]:
    """Each form, and whether it can follow a name directly. Some are misspelled, which does no harm."""
    forms: dict[str, bool] = {}
    for verb in verbs.split():
        stems = verb, verb.removesuffix("e"), verb + verb[-1], verb.removesuffix("y") + "i"
        forms |= {stem + ending: ending != "ing" for stem in stems for ending in ("ed", "es", "ing")}
        forms |= {verb: verb == "read", verb + "s": True, _IRREGULAR.get(verb, verb + "s"): True}
    return forms


_WITH_HEARER = _forms(_TO_SOMEONE)
_VERBS = _WITH_HEARER | _forms(_ALONE)


def is_tag(text: str, at: int = 0) -> bool:
    """Whether a speaker's name and a verb of speech start at this place, and take no object but a hearer."""
    if not (tag := _TAG.match(text, at)):
        return False
    speaker, verb = tag["speaker"], tag["verb"]
    if speaker in _PRONOUNS:  # whose capital is either a slip or a new sentence
        return verb in _PLAINEST
    if speaker.lower() in _NO_NAMES:
        return False
    verbs = _WITH_HEARER if tag["hearer"] else _VERBS
    return verb is None or (verb in verbs and bool(verbs[verb] or tag["helper"] or speaker == "I"))
