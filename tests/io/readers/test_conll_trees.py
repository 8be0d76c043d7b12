"""CoNLL-U and CoNLL-X as dependency trees. The sample parses are model-labelled."""

import gzip
import json

import conllu
import pytest

from dtkspark import DtkError, read_sentences, read_trees
from dtkspark.io.readers.formats import conll
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.reader import read_records
from dtkspark.syntax.normalize import is_raw, read_tree
from dtkspark.syntax.written import Written
from tests.io.readers.conftest import shown

TREES = {"prefers_trees": True}
LANGUAGES = ["Chinese-GSDSimp", "English-EWT", "Finnish-TDT", "German-GSD", "Korean-GSD", "Portuguese-Bosque"]
LANGUAGES += ["Russian-Taiga", "Turkish-BOUN"]


def sentence(*rows):
    """Each row is a comment, or ID|FORM|UPOS|XPOS|HEAD|DEPREL|MISC without the columns that it lacks."""

    def line(index, form, upos="_", xpos="_", head="_", relation="_", misc="_"):
        return "\t".join([index, form, "_", upos, xpos, "_", head, relation, "_", misc])

    return "".join((row if row[0] == "#" else line(*row.split("|"))) + "\n" for row in rows) + "\n"


RAIN = sentence("# text = It rained", "1|It|PRON|PRP|2|expl", "2|rained|VERB|VBD|0|root")
RAIN_TREE = "(root (expl (PRON It)) (VERB rained))"
PORT = sentence(
    "# sent_id = 2",
    "# text = Do porto (10 000)",
    "# text_en = From the port",
    "0.1|vem|VERB",
    "1-2|Do",
    "1|De|ADP|_|3|case",
    "2|o|DET|_|3|det",
    "3|porto|NOUN|_|0|root",
    "3.1|vem|VERB",
    "4|(|PUNCT|_|5|punct|SpaceAfter=No",
    "5|10 000|NUM|_|3|nummod:gov|SpaceAfter=No",
    "6|)|PUNCT|_|5|punct",
)
PORT_TREE = (
    "(root (case (ADP De)) (det (DET o)) (NOUN porto) "
    "(nummod:gov (punct (PUNCT ⦅)) (NUM 10␣000) (punct (PUNCT ⦆))))"
)
PORT_WRITTEN = Written("Do porto (10 000)", ["Do", "porto", "(", "10 000", ")"], [2, 1, 1, 1, 1])


def test_words_are_the_leaves_and_tokens_and_empty_nodes_are_not(save):
    rain, port = read_trees(save(RAIN + PORT, "a.conllu"))
    assert [str(rain), str(port)] == [RAIN_TREE, PORT_TREE]
    assert port.leaves() == ["De", "o", "porto", "(", "10 000", ")"]
    assert [rain.written, port.written] == [Written("It rained", ["It", "rained"], [1, 1]), PORT_WRITTEN]


@pytest.mark.parametrize("text", ["", "# text = Another sentence\n", "# text = Do porto (10 000) .\n"])
def test_spacing_stands_in_for_a_text_that_is_missing_or_wrong(save, text):
    content = PORT.replace("# text = Do porto (10 000)\n", text) + RAIN.replace("# text = It rained\n", text)
    port, rain = read_trees(save(content))
    assert (port.written, rain.written.text) == (PORT_WRITTEN, "It rained")


@pytest.mark.parametrize("span", ["1-9", "2-1", "7-8"])
def test_a_broken_multiword_token_costs_only_the_text(save, span):
    [tree] = read_trees(save(PORT.replace("1-2", span), "a.conllu"))
    assert (str(tree), tree.written) == (PORT_TREE, None)


@pytest.mark.parametrize("name", ["a.conll", "a.conllx", "a.txt"])
@pytest.mark.parametrize(("separator", "width"), [("\t", 10), ("\t", 8), ("  ", 10)])
def test_conll_x_has_its_coarse_tags_and_no_text(save, name, separator, width):
    rows = sentence("1|Dogs|NN|NNS|2|SBJ", "2|are|VB|VBP|0|ROOT", "3|here|RB|RB|2|LOC-PRD").splitlines()
    path = save("".join(separator.join(row.split("\t")[:width]) + "\n" for row in rows) * 2, name)
    tree = read_trees(path)[1]
    assert (str(tree), tree.written) == ("(ROOT (SBJ (NN Dogs)) (VB are) (LOC-PRD (RB here)))", None)
    assert read_trees(path, column=(2, 5))[0].pos() == read_sentences(path)[0]
    assert read_sentences(path)[0] == [("Dogs", "NNS"), ("are", "VBP"), ("here", "RB")]


def test_heads_show_the_columns_of_a_cut_file_whose_tags_are_unknown(read):
    content = "1\tHun\t_\tP\tPP3\t_\t2\tsubj\n2\tsov\t_\tV\t_\t_\t0\troot\n"
    assert read(content, "a.conllu") == ["Hun=PP3 sov=V"]
    assert read(content, "a.conllu", **TREES) == ["(root (subj (P Hun)) (V sov))"]


def test_declared_columns_may_be_in_any_order(read):
    content = "# global.columns = ID DEPREL HEAD UPOS FORM\n1\texpl\t2\tPRON\tIt\n2\troot\t0\tVERB\trained\n"
    assert read(content, **TREES) == [RAIN_TREE]


@pytest.mark.parametrize(
    ("heads", "line", "message"),
    [
        ("0 3 2", 7, "cycle .2 -> 3 -> 2.; "),
        ("1 1 1", 6, "no word is the root; "),
        ("0 1 4", 8, "out of range; "),
        ("0 -1 1", 7, "out of range; "),
        ("0 _ 1", 7, "head is missing; "),
        ("_ _ _", 6, "head is missing; "),
        ("0 1 1.1", 8, "'1.1' is no word's number; "),
        ("0 1 0", 8, "second root, after word 1; "),
    ],
)
def test_a_bad_head_names_its_line_or_is_set_aside(save, read_cut, heads, line, message):
    bad = sentence("# text = a a a", *(f"{i}|a|X|_|{head}|dep" for i, head in enumerate(heads.split(), 1)))
    path = save(RAIN + bad + RAIN, "a.conllu")
    with pytest.raises(DtkError, match=f"a.conllu, line {line}: .*{message}"):
        read_trees(path)
    assert list(map(shown, read_cut(path, **TREES))) == [RAIN_TREE, f"!{line}", RAIN_TREE]
    assert len(read_sentences(path)) == 3


@pytest.mark.parametrize("reader", [read_trees, read_sentences])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("My treebank\n" + RAIN, "line 1: .* if it is a title, put # before it"),
        ("My treebank" + "\t" * 9 + "\n\n" + RAIN, "line 1: .* if it is a title"),
        (PORT.replace("\t", ","), "separated by ','"),
        (PORT.replace("\t", ";"), "separated by ';'"),
        (PORT.replace("\t", " | "), r"separated by '\|'"),
        ((RAIN + PORT).replace("\n", "\n\n"), "a blank line follows every token"),
    ],
    ids=["title", "padded title", "commas", "semicolons", "bars", "double spacing"],
)
def test_a_file_saved_in_another_way_is_refused_by_its_cause(save, reader, text, message):
    with pytest.raises(DtkError, match=message):
        reader(save(text, "a.conllu"))


def test_sentences_of_one_word_are_not_taken_for_double_spacing(save):
    assert len(read_trees(save(sentence("1|Yes|INTJ|UH|0|root") * 8, "a.conllu"))) == 8


def test_heads_that_pandas_wrote_as_floats_are_read(save):
    text = sentence("1|It|PRON|PRP|2.0|expl", "2|rained|VERB|VBD|0.0|root")
    assert [str(tree) for tree in read_trees(save(text, "a.conllu"))] == [RAIN_TREE]


def test_a_missing_relation_is_an_error(save):
    with pytest.raises(DtkError, match="line 2: the row lacks its relation"):
        read_trees(save(RAIN.replace("expl", "_")))


def test_heads_with_no_relations_are_a_taggers_filler(save, read):
    content = sentence("1|It|PRON|PRP|0", "2|rained|VERB|VBD|1")  # as Stanza writes it with no parser
    assert read(content, "a.conllu", **TREES) == ["It=PRP rained=VBD"]
    with pytest.raises(DtkError, match="holds tagged sentences with no heads"):
        read_trees(save(content, "a.conllu"))


@pytest.mark.parametrize("reader", [read_trees, read_sentences])
@pytest.mark.parametrize("space", [" ", "\n", "\n\n", "\t", ""])
def test_a_token_of_white_space_is_blamed_on_the_text(save, reader, space):
    row = "\t".join(["2", space, space, "SPACE", "_SP", "_", "1", "dep", "_", "_"])
    rows = sentence("1|It|PRON|PRP|3|expl", "3|rained|VERB|VBD|0|root").replace("\n", f"\n{row}\n", 1)
    with pytest.raises(DtkError, match=r"line 6: spaCy has made a token of white space.* single spaces"):
        reader(save(RAIN + rows, "a.conllu"))


def test_a_file_with_no_heads_stays_tagged(save, read):
    content = sentence("1|It|PRON|PRP", "2|rained|VERB|VBD")
    assert read(content, **TREES) == ["It=PRP rained=VBD"]
    assert read(content, read_as="trees") == ["!1"]
    with pytest.raises(DtkError, match="holds tagged sentences with no heads"):
        read_trees(save(content))
    with pytest.raises(DtkError, match="not the columns of CoNLL-U or CoNLL-X"):
        read("It\tPRP\nrained\tVBD\n", read_as="trees")


def test_either_reading_can_be_asked_for(cli, save, read):
    path = save(RAIN, "a.conllu")
    tagged, trees = (json.loads(cli("preview", path, *flags).out) for flags in ([], ["--read-as", "trees"]))
    place = {"source": str(path), "offset": 19}
    assert tagged == place | {"tokens": [["It", "PRP"], ["rained", "VBD"]]}
    assert trees == place | {"tree": RAIN_TREE, "tokens": [["It", "PRON"], ["rained", "VERB"]]}
    assert read(RAIN, read_as="tagged", **TREES) == ["It=PRP rained=VBD"]


@pytest.mark.parametrize(
    ("known", "read_as"), [("PRON", "It=PRON rained=VERB"), ("VBD", "It=PRP rained=VBD")]
)
def test_the_column_of_known_tags_is_read(read, known, read_as):
    assert read(RAIN, known_tags=(known,)) == [read_as]


@pytest.mark.parametrize("blank", ["\n", "", " \n\n"], ids=["blank lines", "none", "two"])
def test_any_cut_gives_the_same_trees_at_the_offsets_of_the_sentences(save, read_cut, blank):
    content = (PORT + RAIN + PORT[PORT.index("1-2") :]).replace("\n\n", "\n" + blank)
    path = save(content, "a.conllu")

    def items(cuts):
        return [
            (each.offset, each.line, each.value, each.value.written) for each in read_cut(path, cuts, **TREES)
        ]

    whole = items([])
    assert [str(tree) for _, _, tree, _ in whole] == [PORT_TREE, RAIN_TREE, PORT_TREE]
    assert [each[:2] for each in whole] == [(each.offset, each.line) for each in read_cut(path)]
    assert items(range(len(content))) == whole
    assert all(items([cut]) == whole for cut in range(0, len(content), 13))


@pytest.mark.parametrize(("marks", "longest", "records"), [(1, 2**25, 1), (1, 2**16, 1000), (2, 2**17, 2)])
def test_a_huge_file_with_one_newdoc_marks_no_documents(save, read_cut, monkeypatch, marks, longest, records):
    monkeypatch.setattr(conll, "_LONGEST_FIRST_DOCUMENT", longest)
    path = save(("# newdoc\n" + RAIN * 1000) * marks, "a.conllu")
    assert len(read_cut(path, [100, 90_000], documents=True)) == records


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_real_treebank_is_read_whole(shared, read_cut, language):
    for path in sorted((shared / "data/ud" / language).glob("*.conllu.gz"), reverse=True):
        with gzip.open(path, "rt", encoding="utf-8") as file:
            # Its other columns are not compared, and take most of its time.
            unparsed = dict.fromkeys(("xpos", "feats", "head", "deps", "misc"), lambda *_: None)
            theirs = conllu.parse_incr(file, field_parsers=unparsed)
            records = [record for _, record in read_records(path, ReadOptions(**TREES))]
            for record, parsed in zip(records, theirs, strict=True):
                tree, words = record.value, [each for each in parsed if isinstance(each["id"], int)]
                assert tree.pos() == [(each["form"], each["upos"]) for each in words]
                parents = tree.parents()
                relations = [tree.labels[parents[i + 1]] for i, n in enumerate(tree.arities) if n < 0]
                assert relations == [each["deprel"] for each in words]
                assert tree.written.text == parsed.metadata["text"]
                assert sum(tree.written.sizes) == len(words)
    assert path.name == "dev.conllu.gz"
    trees = [record.value for record in records]
    assert [record.value for record in read_cut(path, range(0, 10**6, 99_991), **TREES)] == trees
    assert [read_tree(str(tree), raw_labels=False) for tree in trees] == trees
    assert not any(map(is_raw, trees))
