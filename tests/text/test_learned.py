"""The tokeniser and splitter that a dependency treebank teaches. The sentences here are model-labelled."""

import json
import pickle
import random
import textwrap
import unicodedata
import warnings

import numpy as np
import pytest

from benchmarks import tokenisation_f1
from dtkspark import DRP, dependency_tree
from dtkspark.errors import DtkWarning
from dtkspark.syntax.brackets import parse_tree
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.written import Written
from dtkspark.text import wrapping
from dtkspark.text.language import lessons_for
from dtkspark.text.learned import boundaries
from dtkspark.text.pipeline import TextPipeline

# A bar parts tokens with no space between them, and "=" gives a multiword token's words.
PORTUGUESE = [
    "O {noun} do=de+o {noun} vai {verb}-lo={verb}+lo|.",
    "Ele nos disse que mora nos=em+os arredores da=de+a cidade|.",
    "O sr. {name} trouxe o guarda-chuva|, o {noun} e {number},5 quilos|.",
    "Ela disse «|o {noun} caiu|» -- e saiu (|com {name}|)|.",
    "Quem vai ao=a+o {noun} com {number}_000 pessoas|?",
    "{name} nos contou que está nos=em+os campos|!",
]
CHINESE = ["{who}|{how}|{does}|{what}|。", "{who}|{does}|{what}|，|{who}|{does}|{what}|吗|？"]
FILLERS = {
    "noun": "carro livro prédio gato mercado rio avião médico dono nome",
    "verb": "fazê comprá vendê dizê levá pagá",
    "name": "Silva Costa Rocha Lima Nunes",
    "number": "3 12 40 250",
    "who": "我们 他 老师 学生",
    "how": "也 常常 不",
    "does": "喜欢 看 研究",
    "what": "电影 书 历史 音乐",
}


def tree_of(line):
    tokens = [token.replace("_", " ").split("=") for token in line.replace("|", " ").split()]
    words = [word for token in tokens for word in token[-1].split("+")]
    tags = ["NOUN" if word[0].isalnum() else "PUNCT" for word in words]
    tree = dependency_tree(words, tags, [0] + [1] * (len(words) - 1), ["root"] + ["dep"] * (len(words) - 1))
    text = " ".join("".join(each.split("=")[0] for each in chunk.split("|")) for chunk in line.split())
    sizes = [token[-1].count("+") + 1 for token in tokens]
    tree.written = Written(text.replace("_", " "), [token[0] for token in tokens], sizes)
    return tree


def treebank(patterns):
    choose = random.Random(0).choice
    return [
        tree_of(choose(patterns).format(**{name: choose(words.split()) for name, words in FILLERS.items()}))
        for _ in range(120)
    ]


def fitted(trees, with_tagger=False):
    sentences = list(map(Sentence.of, trees))
    return TextPipeline.train(sentences, 0, with_tagger, lessons_for(sentences, trees))


def bare(trees):
    return [
        parse_tree(str(tree)) for tree in trees if not {"(", "000"} & set(" ".join(tree.leaves()).split())
    ]


@pytest.fixture(scope="module")
def portuguese():
    return fitted(treebank(PORTUGUESE))


@pytest.fixture(scope="module")
def chinese():
    return fitted(treebank(CHINESE))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("O cão do vizinho vai mordê-lo.", "O|cão|de|o|vizinho|vai|mordê|lo|."),
        ("Do rio AO mar, DO sul", "De|o|rio|A|O|mar|,|DE|O|sul"),
        ("Ela nos disse que vive nos campos", "Ela|nos|disse|que|vive|em|os|campos"),
        ("O sr. Melo tem um guarda-chuva. Ele saiu.", "O|sr.|Melo|tem|um|guarda-chuva|.|Ele|saiu|."),
        ("Vai com 75\u00a0000 pessoas e 8,5 quilos", "Vai|com|75 000|pessoas|e|8,5|quilos"),
        ('Disse "sim" — e “não”, e „talvez“.', "Disse|«|sim|»|--|e|«|não|»|,|e|«|talvez|»|."),
        ("(sim) [não]", "(|sim|)|[|não|]"),
        (unicodedata.normalize("NFD", "O mé\u00addico vai fazê-lo"), "O|médico|vai|fazê|lo"),
        ("Veja https://a.example/São?x=1, ana@b.example", "Veja|https://a.example/São?x=1|,|ana@b.example"),
        ("@ana viu👍🏽 🤦\u200d♀️ 🇧🇷🇵🇹 #rio", "@ana|viu|👍🏽|🤦\u200d♀️|🇧🇷|🇵🇹|#rio"),
        ("Привет, नमस्ते!", "Привет|,|नमस्ते|!"),
    ],
)
def test_new_text_gets_the_treebanks_words(portuguese, text, words):
    assert portuguese.tokenize(text) == words.split("|")


def test_a_script_without_spaces_is_cut_into_sentences_and_words(chinese):
    sentences = chinese.split_sentences("学生常常研究音乐。他看书，老师喜欢历史吗？我们不看电影。")
    assert [" ".join(chinese.tokenize(sentence)) for sentence in sentences] == [
        "学生 常常 研究 音乐 。",
        "他 看 书 ， 老师 喜欢 历史 吗 ？",
        "我们 不 看 电影 。",
    ]


def test_sentences_keep_the_users_text(portuguese):
    sentences = ["Um título", "O sr. Melo disse “vou fazê-lo.”", "Quem vai ao rio?", "J. Lima mora lá."]
    document = sentences[0] + "\n\n" + textwrap.fill(" ".join(sentences[1:]), 28, break_on_hyphens=False)
    assert portuguese.split_sentences(document) == sentences


@pytest.mark.parametrize("sentence", ["— Quem vai? — disse ele.", "Mora no 2. andar.", "Vai z. B. ao rio."])
def test_stops_that_the_treebank_never_shows_inside_a_sentence(portuguese, sentence):
    assert portuguese.split_sentences(f"{sentence} Ele saiu.") == [sentence, "Ele saiu."]


def test_a_stop_that_the_treebank_lacks_is_read_as_its_full_stop(chinese):
    assert [chinese.tokenize("他看书" + stop)[-1] for stop in "！.?"] == ["。", "。", "？"]


def test_the_words_after_an_article_show_when_a_token_holds_it():
    rare = ["Ele nos viu|.", "Mora nos=em+os campos|.", "Vive nos=em+os rios|.", "Vai nos=em+os carros|."]
    common = ["Ela disse que os livros e os gatos caem|.", "Ele disse que o nome da=de+a cidade some|."]
    pipeline = fitted(list(map(tree_of, rare + common * 20)))
    assert pipeline.tokenize("Ela nos disse") == ["Ela", "nos", "disse"]
    assert pipeline.tokenize("Ela nos livros") == ["Ela", "em", "os", "livros"]


def test_wrapped_lines_of_scripts_without_capitals_are_joined():
    text = "我们常常研究历史，老师也喜欢音乐。学生不看电影，他常常看书，我们也看书。"
    assert wrapping.passages(textwrap.fill(text, 11)) == [text]
    for spaced in (
        "우리는 어제 학교에서 재미있는 영화를 보고 집으로 돌아왔다.",
        "我们 常常 研究 历史 和 音乐 。",
    ):
        assert wrapping.passages(textwrap.fill(spaced, 14)) == [spaced]


def test_given_words_stay_as_they_are(portuguese):
    words = ["(", '"', "do", "’s", "—", ")"]
    assert portuguese.respell(words) == words


def test_cutting_and_splitting_lose_no_character(portuguese, chinese):
    choose = random.Random(1).choices
    for pipeline in (portuguese, chinese):
        assert pipeline.tokenize(" \n\u00ad") == pipeline.split_sentences(" \n") == []
        for size in range(1, 200):
            text = "".join(choose("ao dS.,-'\"«!?3@#我。\0\ud800\u0301😀\t", k=size % 40 + 1)) + "a"
            cleaned = pipeline.tokenizer.cleaned(text)
            [pieces] = pipeline.tokenizer.boundaries.cut([cleaned])
            assert all(piece and piece == piece.strip() for piece in pieces)
            assert "".join(pieces).replace(" ", "") == cleaned.replace(" ", "")
            assert "".join("".join(pipeline.split_sentences(text)).split()) == "".join(text.split())


def test_a_sentence_is_cut_alike_alone_and_among_others(portuguese):
    choose = random.Random(2).choices
    parts = ["do", "rio", " ", " ", "\r", ".", "@", "#", "www.", "ana@mar.pt", "http://a.pt/b-c", "🇵🇹", "«"]
    texts = ["".join(choose(parts, k=size % 7)) for size in range(600)]
    assert portuguese.tokenize_batch(texts).sentences() == list(map(portuguese.tokenize, texts))
    assert portuguese.tokenize_batch(["#rio", "", "🇵🇹🇵🇹"]).sentences() == [["#rio"], [], ["🇵🇹"] * 2]


def test_a_long_text_is_cut_in_windows_with_the_same_result(portuguese, monkeypatch):
    text = " ".join(tree.written.text for tree in treebank(PORTUGUESE))
    whole = portuguese.tokenize(text)
    monkeypatch.setattr(boundaries, "_WINDOW", 301)
    assert portuguese.tokenize(text) == whole


def test_entities_ligatures_and_invisible_marks_are_cleaned(portuguese):
    text = "\u202aO caf&eacute; ﬁcou no ri\u2060o.\u202c&nbsp;Ele sa\xad\niu.<br>"
    sentences = portuguese.tokenize_documents([text]).tokens.sentences()
    assert sentences == list(map(portuguese.tokenize, ["O café ficou no rio.", "Ele saiu."]))


def test_the_words_of_a_multiword_token_share_its_place(portuguese):
    document = "  Ele  saiu\ndo r&iacute;o."
    [tokens] = portuguese.tokenize_documents([document]).token_lists()
    assert [word for word, _, _ in tokens] == ["Ele", "saiu", "de", "o", "río", "."]
    assert [document[start:end] for _, start, end in tokens] == ["Ele", "saiu", "do", "do", "r&iacute;o", "."]


def test_places_are_in_order_and_hold_their_words(portuguese, chinese):
    choose = random.Random(3).choices
    parts = [*"  \n\t.,!-我。😀ﬁ\u2060\xa0", "rei", "Ana", "e\u0301", "&amp;", "<br>", "\n\n", "3"]
    documents = ["".join(choose(parts, k=size % 30)) for size in range(300)]
    for pipeline in (portuguese, chinese):
        read = pipeline.tokenize_documents(documents)
        assert read.sentences == [each for text in documents for each in pipeline.split_sentences(text)]
        assert read.tokens.sentences() == pipeline.tokenize_batch(read.sentences).sentences()
        sentences = iter(read.token_lists())
        for document, count in zip(documents, read.counts, strict=True):
            done = 0
            for word, start, end in (token for _ in range(count) for token in next(sentences)):
                assert done <= start < end
                written, done = pipeline.tokenizer.cleaned(document[start:end]), end
                assert list(filter(str.isalnum, written)) == list(filter(str.isalnum, word))


def test_the_order_of_the_trees_does_not_matter(portuguese):
    (meta, arrays), (other, others) = portuguese.to_parts(), fitted(treebank(PORTUGUESE)[::-1]).to_parts()
    assert meta == other
    assert all(np.array_equal(arrays[name], others[name]) for name in arrays)


def test_survives_storage_and_the_way_to_a_worker():
    pipeline, text = fitted(treebank(PORTUGUESE), with_tagger=True), 'Ele nos disse "do rio". Vai fazê-lo.'
    meta, arrays = pipeline.to_parts()
    loaded = pickle.loads(pickle.dumps(TextPipeline.from_parts(json.loads(json.dumps(meta)), arrays)))
    assert loaded.split_sentences(text) == ['Ele nos disse "do rio".', "Vai fazê-lo."]
    assert loaded.tokenize(text) == pipeline.tokenize(text)
    assert loaded.tag([["Ele", "saiu", "."]]) == [["NOUN", "NOUN", "PUNCT"]]


def test_each_damaged_part_is_refused(portuguese):
    meta, arrays = portuguese.to_parts()
    for name in meta.keys() - {"tags"}:
        for wrong in (None, 7, "text", [7], {"key": 7}, {"key": []}, {"key": {"key": "7"}}):
            with pytest.raises(ValueError, match="text pipeline"):
                TextPipeline.from_parts(meta | {name: wrong}, arrays)
    for name, array in arrays.items():
        out_of_range = np.full_like(array, np.nan if array.dtype.kind == "f" else np.iinfo(array.dtype).max)
        for wrong in (None, array[..., :-1], array[None], array.astype(np.float64), out_of_range):
            with pytest.raises(ValueError, match=r"tokeniser|text pipeline"):
                TextPipeline.from_parts(meta, arrays | {name: wrong})


def test_dependency_trees_without_text_get_no_english_rule():
    with pytest.warns(DtkWarning, match="cannot expand a multiword token.*# text"):
        pipeline = fitted(bare(treebank(PORTUGUESE)))
    words = pipeline.tokenize("O sr. Melo (cannot) trouxe o guarda-chuva do rio, e 7,5 quilos.")
    assert " ".join(words) == "O sr. Melo ( cannot ) trouxe o guarda-chuva do rio , e 7,5 quilos ."
    with pytest.warns(DtkWarning, match="multiword"):
        assert fitted(bare(treebank(CHINESE))).tokenize("老师也看书。") == ["老师", "也", "看", "书", "。"]


def test_a_constituency_treebank_keeps_english_rules_and_warns_if_it_is_foreign(demo_sentences):
    trees = [parse_tree("(S (NP (D O) (N gato)) (VP (V comeu) (NP (D a) (N sopa))))")] * 80
    with pytest.warns(DtkWarning, match="do not look English"):
        assert fitted(trees).tokenize("(sopa)") == ["-LRB-", "sopa", "-RRB-"]
    with warnings.catch_warnings(action="error"):
        assert lessons_for(demo_sentences, trees) == []


@pytest.mark.slow
def test_a_saved_model_reads_raw_text_as_its_treebank_does(tmp_path):
    DRP(dim=64).fit(treebank(PORTUGUESE)).save(tmp_path / "pt")
    drp = DRP.load(tmp_path / "pt")
    assert drp.split("O sr. Melo saiu. Vai fazê-lo.") == ["O sr. Melo saiu.", "Vai fazê-lo."]
    words = ["O", "gato", "de", "o", "rio", "(", "vai", "fazê", "lo", ")", "."]
    assert [word for word, _ in drp.tag(["O gato do rio (vai fazê-lo)."])[0]] == words
    np.testing.assert_array_equal(drp.transform(["O gato do rio (vai fazê-lo)."]), drp.transform([words]))


@pytest.mark.parametrize(
    ("gold", "found", "right"),
    [
        ("abc=a+b+c", "a b c", 3),
        ("abc=a+b+c de=d+e", "a bcd=b+c+d e", 5),
        ("a bc d", "a b c d", 2),
        ("a bc=b+c d", "a b cd", 2),
        ("abc=a+X+c def=d+Y+f", "ab=A+b cd=c+d ef=e+f", 4),
        ("ab=a+b cd=bc+d", "a bc d", 2),
        ("a bc=b+c d", "ab=W+X cd=Y+a", 1),
    ],
)
def test_the_benchmark_aligns_words_as_the_shared_task_does(gold, found, right):
    tokens = (tokenisation_f1._gold(tree_of(line)) for line in (gold, found))
    assert tokenisation_f1._aligned(*tokens) == right
