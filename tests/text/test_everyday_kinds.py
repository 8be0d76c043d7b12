"""The kinds of everyday text that the manual lists, each with its neighbours that must not change."""

import html.entities
import json
import sys
import unicodedata
from pathlib import Path

import pytest

from dtkspark import DRP
from dtkspark.text.symbols import stand_ins
from pretraining.word_list import common_words

CASES = json.loads(Path(__file__).with_name("text.json").read_text(encoding="utf-8"))
FAMILY, WALES = "👨\u200d👩\u200d👧", "🏴\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f"
EMOJI = [
    "😍",
    "👍🏽",
    "❤\ufe0f",
    "🇵🇹",
    FAMILY,
    WALES,
    "1\ufe0f\u20e3",
    "⭐",
    "✅",
    "🏳\ufe0f\u200d🌈",
    "‼\ufe0f",
]


def of_category(category):
    return [chr(code) for code in range(sys.maxunicode + 1) if unicodedata.category(chr(code)) == category]


def words(pipeline, document):
    return [" ".join(pipeline.tokenize(sentence)) for sentence in pipeline.split_sentences(document)]


@pytest.fixture(scope="module")
def model():
    return DRP.pretrained("en")


def shapes(model, sentences):
    """The tags and brackets of each sentence."""
    trees = model.parse(sentences)
    return [str(tree).translate({ord("€"): "$", 0xFE0F: None}) for tree in trees]


@pytest.mark.parametrize("case", CASES, ids=[f"{case['kind']}-{case['name']}" for case in CASES])
def test_the_english_model_reads_each_case(model, case):
    sentences = model.split(case["text"])
    if "sentences" in case:
        assert sentences == case["sentences"]
    elif "tokens" in case:
        assert [word for word, _ in model.tag([case["text"]])[0]] == case["tokens"]
    else:
        assert shapes(model, sentences) == shapes(model, model.split(case["same_as"]))
        assert (model.transform([case["text"]]) == model.transform([case["same_as"]])).all()


def test_the_english_model_parses_any_currency_as_dollars(model):
    signs = ["$", "£", "₹", "₩", "₿", "US$", "R$"]
    trees = model.parse([f"The city spent {sign}3.5 million on the bridge." for sign in signs])
    assert [tree.leaves()[3] for tree in trees] == signs
    assert len({str(tree).replace(f" {sign})", " $)") for tree, sign in zip(trees, signs, strict=True)}) == 1


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        (
            "O´Brien`s dogs´ bowls, rock‘n‘roll and the dogs` beds",
            "O'Brien's dogs' bowls, rock'n'roll and the dogs' beds",
        ),
        ("I don\u0301t, he doesn \u0301t and we donâ€™t", "I don't, he doesn't and we don't"),
        ("a ﬅudent's ĳs, 𝐛𝐨𝐥𝐝 ｗｉｄｅ １２ and Henry Ⅷ", "a student's ijs, bold wide 12 and Henry VIII"),
        ("Nguye\u0302\u0303n and \u1112\u1161\u11ab at 5 \u212b", "Nguyễn and 한 at 5 Å"),
        (
            "It is diﬃ-\ncult to under\u2010 \n  stand the govern- ment.",
            "It is difficult to understand the government.",
        ),
        ("It was the govern¬\nment.", "It was the government."),
        ("We met Mr. Kowalczy-\nkowski in Wash-\nington.", "We met Mr. Kowalczykowski in Washington."),
        (
            "It was the unhelp-\nfulness of a thou-\nsand clerks.",
            "It was the unhelpfulness of a thousand clerks.",
        ),
        ("The GOVERN-\nMENT and the col-\nor of it", "The GOVERNMENT and the color of it"),
        (
            "The day-to-\nday work of the long-\nterm Anglo-\nSaxon self-\nmade man",
            "The day-to-day work of the long-term Anglo-Saxon self-made man",
        ),
        (
            "It is the pre-\nand post-war COVID-\n19 of the x-\nray age",
            "It is the pre- and post-war COVID-19 of the x-ray age",
        ),
        ("Ele trouxe o guarda-\nchuva e vai fazê-\nlo.", "Ele trouxe o guarda-chuva e vai fazê-lo."),
        ("It is ***very*** **big and *so* old**, **_too_**.", "It is very big and so old, too."),
        ('**Note:** see (*this*), "__that one__" or ~~those~~.', 'Note: see (this), "that one" or those.'),
        (
            "**Tip:**Use **Ann**'s **un**happy un**believ**able *a*/*b*.",
            "Tip:Use Ann's unhappy unbelievable a/b.",
        ),
        (
            "**It rained. We left.** *So did they. All of them!* Good.",
            "It rained. We left. So did they. All of them! Good.",
        ),
        (
            "It is **$5**, *“cheap”* and **100%** so. **Why?** No idea.",
            "It is $5, “cheap” and 100% so. Why? No idea.",
        ),
        ("**Results**\nIt dried.\n1. **Open** it.", "Results\nIt dried.\n1. Open it."),
        (
            "It&#39;s &#x201C;caf&eacute;&#148; &amp;amp; tea &amp;lt; 5.&nbsp;We left.",
            "It's “café” & tea < 5. We left.",
        ),
        ("He said &quot;no.&quot;\nwe left &amp he&#39s gone", 'He said "no."\nwe left & he\'s gone'),
        (
            'Good.<BR>Bad.</br>Odd.<br clear="all" />Fine.&lt;br /&gt;So.< br >No',
            "Good.\nBad.\nOdd.\nFine.\nSo.\nNo",
        ),
        (
            "We took the train that runs to<br>\nLisbon.<br>\n<br>\nthe end",
            "We took the train that runs to\nLisbon.\n\nthe end",
        ),
        ("It rained.&#10;&#10;the end&#13;&#xA;No", "It rained.\n\nthe end\nNo"),
        (
            'It is <I>very</I> old, &lt;b&gt;so&lt;/b&gt; see <a href="/a?b=1" rel=x>this</a>.<img src=a>',
            "It is very old, so see this.",
        ),
        ("<b>It rained. We left.</b> It was <b> very </b> wet.", "It rained. We left. It was very wet."),
        ("<html>\n<p>\nWe took the train to\nLisbon.\n</p>", "We took the train to Lisbon."),
        ("It rained.\u200bWe left.\n\u200b\nthe end", "It rained. We left.\n\nthe end"),
    ],
)
def test_is_read_as_its_clean_spelling(english_text, text, clean):
    assert words(english_text, text) == words(english_text, clean)
    assert english_text.tokenize(text) == english_text.tokenize(clean)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        (
            "It cost US$5, R$ 10, 50¢, £5-£10 or ₹1,000.",
            "It cost US$ 5 , R$ 10 , 50 ¢ , £ 5 - £ 10 or ₹ 1,000 .",
        ),
        ("We left early- and it was late -so what- Ann", "We left early - and it was late - so what - Ann"),
        ("the TV- a ‘90s box", "the TV - a '90s box"),
        ("Mc-\nDonald sent e-\nmail", "McDonald sent e-mail"),
        ("I was going to-", "I was going to -"),
        ("Great!😂😂We won.🎉", "Great ! 😂 😂 We won . 🎉"),
        (
            "(bit.ly/a-B_c), my-site.co.uk, t.co/x?a=1&b=2.",
            "-LRB- bit.ly/a-B_c -RRB- , my-site.co.uk , t.co/x?a=1&b=2 .",
        ),
        ("my-site.xyz , my-site.pl , EXAMPLE.COM/A-B or shop.example.museum/a/ or 10.0.0.1:80/a", None),
        ("x² + ½ µm in Hawaiʻi , ㅋㅋ ทำ", None),
        ("2 * 3 * 4 , a*b*c , *args , **", None),
        ("snake_case , __init__.py , __main__ , __spam__.py , ___", None),
        ("AT&T , R&D ; example.org/?a&b=1&copy=2 http://a.org/_b_/c_", None),
        (
            "pre- and postwar, two- or three-year, th- the I- I",
            "pre- and postwar , two- or three - year , th- the I- I",
        ),
        ("Node.js/React and/or a.m./p.m. x", "Node.js / React and / or a.m. / p.m. x"),
        ("if a<b and c>d use the <p> tag or <unk>", "if a < b and c > d use the < p > tag or < unk >"),
        ("a List<B> of them", "a List < B > of them"),
        ("Run `ls` on ``these'' ‘words’", "Run ' ls ' on \" these \" ' words '"),
        ("می\u200cخواهم क्\u200dष", None),
    ],
)
def test_tokens(english_text, text, tokens):
    assert english_text.tokenize(text) == (tokens or text).split()


@pytest.mark.parametrize("mark", "´`‘‛＇′‵ʹʻʼʽˈˊˋꞌ՚׳΄᾿❜\x92")
def test_each_apostrophe(english_text, mark):
    assert english_text.tokenize(f"He{mark}s sure we don{mark}t") == ["He", "'s", "sure", "we", "do", "n't"]


def test_each_currency_sign(english_text):
    for sign in of_category("Sc"):
        first, *numbers, last = english_text.tokenize(f"{sign}4.50 20{sign}")
        assert (numbers, stand_ins([first, last])) == (["4.50", "20"], ["$", "$"])


def test_each_named_entity(english_text):
    for name, text in html.entities.html5.items():
        if name.endswith(";"):
            assert english_text.tokenize(f"a &{name} b") == english_text.tokenize(f"a {text} b")


def test_each_invisible_format_character(english_text):
    seen = ("ARABIC", "SYRIAC", "KAITHI", "EGYPTIAN")
    for mark in of_category("Cf"):
        if not unicodedata.name(mark).startswith(seen) or mark == "\u061c":
            assert words(english_text, f"It rained.{mark} {mark}We left.{mark}") == [
                "It rained .",
                "We left .",
            ]


@pytest.mark.parametrize("emoji", EMOJI)
def test_an_emoji_is_one_token_and_stays_with_its_sentence(english_text, emoji):
    assert english_text.tokenize(f"{emoji}So good{emoji}{emoji}") == [emoji, "So", "good", emoji, emoji]
    assert stand_ins([emoji, "good", "é"]) == [":-RRB-", "good", "é"]
    if emoji[0] not in "1‼":
        assert english_text.split_sentences(f"We won! {emoji} They lost.") == [
            f"We won! {emoji}",
            "They lost.",
        ]


@pytest.mark.parametrize(
    "tag",
    [
        *("Ann gasped.", "Mr. van Dyke sobbed, red in the face.", "Zoë O'Hara insists", "I ask him."),
        *(
            "Ann told her brother.",
            "Ann asked Tom quietly.",
            "Ann's father called out.",
            "Ann softly begged.",
        ),
        *("Ann wanted to know.", "Lee had warned them.", "Ann hissed through her teeth.", "Don quipped."),
        *("Ann said a little too loudly.", "Captain Ahab demanded of the mate.", "Ann managed."),
    ],
)
def test_speech_runs_on_into_its_speaker(english_text, tag):
    for speech in ('"Why?"', "“Stop!”", "‘Well…’"):
        assert english_text.split_sentences(f"{speech} {tag}") == [f"{speech} {tag}"]


@pytest.mark.parametrize(
    "sentence",
    [
        *("Ann left.", "Ann called the police.", "Ann said nothing.", "Nobody answered.", "She sighed."),
        *("Ann began to cry.", "Ann asked for water.", "Ann told him a lie.", "With voice and hand he led."),
        *("Ann thought of the mate.", "Ann managed the shop.", "Ann said very little."),
    ],
)
def test_a_new_sentence_after_speech(english_text, sentence):
    assert english_text.split_sentences(f'"Who is it?" {sentence}') == ['"Who is it?"', sentence]


def test_sentences_keep_their_own_spelling(english_text):
    sentences = ["**It&#39;s ﬁne.**", "\u202aWe said &quot;no.&quot;\u202c", "_Jose\u0301 left._"]
    assert english_text.split_sentences("&nbsp;".join(sentences) + "<br>&nbsp;") == sentences


def test_no_sentence_crosses_the_tag_of_a_block(model):
    page = '<h1>News</h1><div id="a">We left the U.S.</div><ul>\n<li>an <b>old</b> mill\n<li>a dam</ul>'
    assert model.split(page) == ["News", "We left the U.S.", "an <b>old</b> mill", "a dam"]
    assert [page[start:end] for _, start, end in model.tokenize(page)[2]] == ["an", "old", "mill"]
    assert model.split("<p> </p>") == []


def test_the_word_list_leaves_out_rare_words_and_those_that_prefer_a_hyphen():
    assert common_words(["Email, email email e-mail rare " + "longterm " * 3 + "long-term " * 4]) == ["email"]
