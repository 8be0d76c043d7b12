from html.parser import HTMLParser

import pytest

from dtkspark import DtkError, TreeEncoder, cluster, explain

MARKUP = ["<script>document.title='x'</script>", '<b title="x">', "&lt;", r"$\frac$", "</svg><i>"]
WORDS = [each.replace(" ", "_") for each in MARKUP]
TREES = [f"(NP (NN {word}))" for word in WORDS] + [f"({word} (VB go) (RP on))" for word in WORDS[-1:] * 3]


class Reading(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def assert_stays_text(html, texts):
    page = Reading(html)
    assert {"script", "b", "i"}.isdisjoint(page.tags)
    assert "svg" in page.tags
    assert all(text in page.text for text in texts)


def test_markup_stays_text_in_a_cluster_report(tmp_path):
    clusters = cluster(TREES, TreeEncoder(dim=512, lexical=True), k=2)
    clusters.names[0] = MARKUP[1]
    clusters.save_report(tmp_path / "report.html")
    for html in ((tmp_path / "report.html").read_text(encoding="utf-8"), clusters._repr_html_()):
        assert_stays_text(html, [*WORDS, MARKUP[1]])
        assert Reading(html).tags.count("img") == 2
    with pytest.raises(DtkError, match="overwrite=True"):
        clusters.save_report(tmp_path / "report.html")
    clusters.names = ["one"]
    with pytest.raises(DtkError, match="1 names for 2 clusters"):
        clusters.save_report(tmp_path / "report.html", overwrite=True)


def test_markup_stays_text_in_drawn_fragments():
    found = explain(TREES, TreeEncoder(dim=512, lexical=True), treebank=TREES)
    assert_stays_text(found._repr_html_(), WORDS)
    assert_stays_text(found[0]._repr_html_(), WORDS[:1])


def test_markup_stays_text_in_explains_report(cli, small_model, tmp_path):
    sentences = [f"The cat saw {each}." for each in MARKUP]
    cli("explain", *sentences, "--model", small_model, "--report", tmp_path / "page.html")
    assert_stays_text((tmp_path / "page.html").read_text(encoding="utf-8"), sentences)
