"""Whether the template share finds generated pages."""

from __future__ import annotations

import random
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.common import print_table
from benchmarks.documents import task_rows
from dtkspark import DRP, templates

# Model-written pages of three kinds of spam. {a|b} is a choice of words, and <name> one of the fillers.
_PAGES = [
    """{Looking|Searching} for a {reliable|trusted|good} <trade> in <town>? <firm> has {served|helped}
    <town> and the {surrounding area|nearby villages} for over <number> years. Our {friendly|fully
    trained|experienced} team is available {day and night|seven days a week}, and we never charge a call-out
    fee. {Whether|No matter if} you need a small repair or a complete installation, we have you covered.
    <person> from <town> said that we were the best <trade> {she|he} had ever used. Call <firm> today for a
    free quote{!|.}""",
    """The <product> is {one of the best|among the most popular} products that you can buy {this
    year|today}. We tested it for <number> days, and here is what we {found|learned}. {First of all|To begin
    with}, the build quality is {excellent|really impressive|solid}. {However|That said}, some {buyers|users
    in <town>} have complained about the price. If you want a <product> that will last, <firm> is {hard to
    beat|the way to go}. Click the link below to check the latest price.""",
    """<person> is a {well-known|famous|popular} <trade> who was born in <town>. As of this year, {his|her}
    net worth is estimated at $<number> million. {Not much|Very little} is known about {his|her} early life
    and education. <person> {began|started} working for <firm> at the age of <number>. How tall is <person>?
    Read on to {find out|learn} everything about {his|her} age, height, family and career.""",
]
_FILLERS = {
    "trade": "plumber|electrician|roofing contractor|locksmith|heating engineer|painter and decorator",
    "town": "Leeds|San Antonio|Newcastle upon Tyne|Austin, Texas|Perth|Salt Lake City|Cork|the Bay Area",
    "firm": "Acme|Bright & Sons|Northern Home Services|QuickFix Ltd|A1 Group|Top Choice",
    "person": "Mrs. Example|Pat Sample|Dr. A. N. Other|Sam|Alex Placeholder",
    "number": "10|25|twelve|40|thirty|18",
    "product": "air fryer|X200 cordless drill|Pro Max blender|standing desk|tent|robot vacuum cleaner",
}
_PAGES_EACH = 20
_REAL = 1000


def generated_pages(choose: random.Random) -> list[str]:
    def filled(page: str) -> str:
        page = re.sub(r"\{(.*?)\}", lambda found: choose.choice(found[1].split("|")), " ".join(page.split()))
        return re.sub(r"<(\w+)>", lambda found: choose.choice(_FILLERS[found[1]].split("|")), page)

    return [filled(page) for page in _PAGES for _ in range(_PAGES_EACH)]


def real_documents(choose: random.Random) -> dict[str, Sequence[str]]:
    """Of 3 to 12 sentences, so that length does not give the pages away."""
    model, corpora = DRP.pretrained(), {}
    articles = [row["text"] for row in task_rows("onestop") if row["label"] == "adv"]
    essays = [row["text"] for row in task_rows("essays") if row["label"] == "student"]
    novels = [row["text"] for row in task_rows("novels")]
    for name, texts in {"News and students' essays": articles + essays, "Novels": novels[:300]}.items():
        passages = []
        for sentences in map(model.split, texts):
            while len(sentences) >= (size := choose.randint(3, 12)):
                passages.append(" ".join(sentences[:size]))
                del sentences[:size]
        corpora[name] = choose.sample(passages, min(_REAL, len(passages)))
    return corpora


def run(seed: int = 1) -> None:
    choose, rows = random.Random(seed), []
    for name, real in real_documents(choose).items():
        pages = generated_pages(choose)
        truth, row = np.arange(len(real) + len(pages)) >= len(real), [name, f"{len(real):,}"]
        for commonest in False, True:
            shares = templates([*real, *pages], commonest=commonest).documents["template_share"].to_numpy()
            row += [
                f"{roc_auc_score(truth, shares):.3f}",
                f"{shares[truth].mean():.0%}, {shares[~truth].mean():.0%}",
            ]
        rows.append(row)
    header = ["Among", "Documents", "AUC", "Mean shares", "AUC, commonest", "Mean shares, commonest"]
    print_table(f"{len(_PAGES) * _PAGES_EACH} generated pages among real documents", header, rows)

    essays, by_writer = task_rows("essays"), defaultdict(list)
    for row, share in zip(
        essays, templates([row["text"] for row in essays]).documents["template_share"], strict=True
    ):
        by_writer[row["label"]].append(share.as_py())
    print_table(
        "The essays",
        ["Writer", "Mean share"],
        [[name, f"{np.mean(own):.1%}"] for name, own in by_writer.items()],
    )
