"""Seeded random trees and patterns."""

# ruff: noqa: SIM905
import re

from dtkspark.syntax.tree import WORD, Tree

PHRASES = """
    ADJP ADVP CONJP FRAG INTJ LST NAC NX NP NP NP NP-SBJ NP=2 PP PRN PRT QP RRC S S S-1 SBAR SBARQ SINV
    SQ UCP VP VP WHADJP WHADVP WHNP WHPP X EDITED
""".split()
TAGS = """
    CC CC CC CD DT EX FW IN JJ JJR JJS LS MD NN NN NNS NNP NNPS POS PRP PRP$ RB RBR RBS RP TO VB VBD VBG
    VBN VBP VBZ WDT WP WP$ WRB AUX $ , , . : `` -LRB- -NONE-
""".split()
WORDS = ["a", "the", "The", "NP", "dog", "dogs", "well-known", ",", "*T*-1", "é", "1990", "-LRB-", "1\\/2"]
RELATIONS = """
    < < < < > > << << >> <<< $ .. . ,, , <<, <<- <<` >>, >>- >>` <, >, <- >- <` >` <1 <2 <3 >1 >2 <-1 <-2
    >-1 >-2 <<<1 <<<2 <<<-1 <<<-3 <: >: <<: >>: $++ $-- $+ $- $.. $,, $. $, <<# >># <# ># == <= :
""".split()
EXPRESSIONS = """
    ^N ^V P$ ^(.)$ ^..$ [a-z] ^[^A-Z] (?i)^the$ ^(?:NP|VP|S)$ (?i)^(?:np|a|dt)$ \\w\\w\\w \\W \\d \\p{Punct}
    ^\\p{Upper}+$ [A-Z&&[^NV]]P ^(?!N) (.)\\1 \\Q$\\E s\\b ^NN.?$ - ^PRP\\$$ e{1,2}
""".split()
GROUPED = ["^(.)", "(.)$", "^(.+)$", "^([NV])", "^(N)?."]


def random_tree(chance, depth=4):
    labels, arities = [], []

    def grow(depth):
        if depth == 0:
            labels.extend([chance.choice(WORDS), chance.choice(TAGS)])
            arities.extend([WORD, 1])
            return
        arity = chance.choice([1, 1, 2, 2, 3, 4, 6])
        for _ in range(arity):
            grow(chance.randrange(depth) if chance.random() < 0.6 else 0)
        labels.append(chance.choice(PHRASES))
        arities.append(arity)

    grow(depth)
    return Tree(labels, arities)


class PatternMaker:
    """With ``for_corenlp``, it avoids the places where CoreNLP departs from its own documentation.

    docs/queries.md lists them.
    """

    def __init__(self, chance, trees, for_corenlp=False):
        self.chance, self.for_corenlp = chance, for_corenlp
        labels = (label for tree in trees for label in tree.labels)
        self.labels = [label for label in labels if re.fullmatch(r"[A-Za-z-][\w-]*", label)]

    def pattern(self):
        self.n_names = 0
        alternatives = []
        for _ in range(2 if self.happens(0.05) else 1):
            self.names = []
            first = self.node(may_name=True, may_negate=not alternatives)
            self.first_variable = "" if "?" in first else first.partition("#1%")[2][:1]
            alternatives.append(f"{first} {self.conditions(2, may_name=True)}")
        return " | ".join(alternatives)

    def happens(self, probability):
        return self.chance.random() < probability

    def description(self, may_negate=True):
        kind = self.chance.random()
        if kind < 0.25:
            return "__"
        if kind < 0.55:
            text = f"/{self.chance.choice(EXPRESSIONS)}/"
        else:
            text = "|".join(self.chance.choices(self.labels, k=self.chance.choice([1, 2, 4, 8])))
        return "!" * (may_negate and self.happens(0.2)) + "@" * self.happens(0.15) + text

    def node(self, may_name, may_negate=True):
        if self.names and self.happens(0.3):
            negation = "!" * (not self.for_corenlp and self.happens(0.3))
            return negation + self.chance.choice(["=", "~", "@~"]) + self.chance.choice(self.names)
        variables = "xxy" if may_name or not self.for_corenlp else self.first_variable
        if variables and self.happens(0.12):
            text = (
                "@" * self.happens(0.2) + f"/{self.chance.choice(GROUPED)}/#1%{self.chance.choice(variables)}"
            )
        else:
            text = "_ROOT_" if self.happens(0.02) else self.description(may_negate)
        if may_name and self.happens(0.25):
            self.n_names += 1
            self.names.append(f"n{self.n_names}")
            return f"{text}={self.names[-1]}"
        return text

    def target(self, depth, may_name):
        node = self.node(may_name)
        return f"({node} {self.conditions(depth - 1, may_name)})" if depth and self.happens(0.35) else node

    def conditions(self, depth, may_name):
        before, after, alternatives = self.names, [], []
        for _ in range(2 if self.happens(0.25) else 1):
            self.names = list(before)
            parts = [self.condition(depth, may_name) for _ in range(self.chance.choice([1, 1, 2, 3]))]
            alternatives.append(self.chance.choice([" ", " & "]).join(parts))
            after += self.names
        self.names = list(dict.fromkeys(after))
        return " | ".join(alternatives)

    def condition(self, depth, may_name):
        if self.happens(0.05):  # only children are tried in an order that both define
            return f"?< {self.node(may_name)}"
        if self.happens(0.25):
            part = self.relation(depth, may_name=False, is_negated=True)
            return f"!{part}"
        return self.relation(depth, may_name, is_negated=False)

    def relation(self, depth, may_name, is_negated):
        if depth and self.happens(0.12):
            inner = self.conditions(depth - 1, may_name)
            if self.for_corenlp and is_negated and inner[0] in "!?[":
                inner = f"== __ [{inner}]"
            return f"[{inner}]"
        if self.happens(0.04):
            children = [self.target(0, may_name) for _ in range(self.chance.choice([1, 2, 2, 3]))]
            return f"<... {{ {' ; '.join(children)} }}"
        if self.happens(0.12):
            chain = self.chance.choice(["<+", ">+", ".+"] if self.for_corenlp else ["<+", ">+", ".+", ",+"])
            return f"{chain}({self.description()}) {self.target(depth, may_name)}"
        return f"{self.chance.choice(RELATIONS)} {self.target(depth, may_name)}"
