"""The features of each kernel, enumerated one by one. Only tiny items are feasible."""

from functools import reduce
from itertools import combinations, product

import nltk

from tests.encoders.properties import Definition


def draw_tree(rng):
    while (tree := draw_node(rng, 3)).count("(") > 9:
        pass
    return tree


def draw_node(rng, depth):
    """Few labels, so that trees match. "A" is both a label and a word, and a label may be a leaf."""
    if depth == 0 or rng.random() < 0.15:
        return f"({rng.choice('AB')} {rng.choice(['A', 'x', ''])})"
    children = [
        draw_node(rng, rng.randrange(depth)) if rng.random() < 0.9 else "x" for _ in range(rng.randint(1, 3))
    ]
    return f"({rng.choice('AB')} {' '.join(children)})"


def draw_sentence(rng):
    return [(rng.choice(["N", "x", "y"]), rng.choice("NVD")) for _ in range(rng.randint(1, 8))]


def draw_string(rng):
    return "".join(rng.choices("abc", k=rng.randint(2, 8)))


def nested(tree, lexical):
    """A node is ((role, label), children)."""
    if isinstance(tree, str):
        return ("word", tree), ()
    kept = [child for child in tree if lexical or not isinstance(child, str)]
    return ("label", tree.label()), tuple(nested(child, lexical) for child in kept)


def nodes(node):
    return [node, *(below for child in node[1] for below in nodes(child))]


def at_every_node(rooted):
    def features(encoder, tree):
        root = nested(nltk.Tree.fromstring(tree), encoder.lexical)
        return [found for node in nodes(root) for found in rooted(encoder, node)]

    return features


def height(fragment):
    return max((height(child) + 1 for child in fragment[1]), default=0)


def fragment_vector(space, fragment):
    label, children = fragment
    return reduce(space.compose, [fragment_vector(space, child) for child in children], space.vector(*label))


def left_fold(space, symbols):
    return reduce(space.compose, [space.vector(*symbol) for symbol in symbols])


def right_fold(space, symbols):
    return reduce(lambda b, a: space.compose(a, b), [space.vector(*symbol) for symbol in symbols[::-1]])


def subset_fragments(node):
    label, children = node
    choices = [[(child[0], ()), *subset_fragments(child)] for child in children]
    return [(label, kept) for kept in product(*choices)] if children else []


def subset_trees(encoder, node):
    if not node[1]:
        return [(node, 1.0)] if encoder.include_leaves else []
    return [
        (fragment, encoder.decay ** ((sum(bool(each[1]) for each in nodes(fragment)) - 1) / 2))
        for fragment in subset_fragments(node)
        if height(fragment) <= (encoder.max_height or float("inf"))
    ]


def descents(node):
    """Each downward path, as its child positions and its labels."""
    yield (), (node[0],)
    for position, child in enumerate(node[1]):
        for positions, labels in descents(child):
            yield (("position", str(position)), *positions), (node[0], *labels)


def subpaths(encoder, node):
    return [(labels, encoder.decay ** (len(labels) / 2)) for _, labels in descents(node)]


def routes(encoder, node):
    return [
        ((*steps, labels[-1]), encoder.decay ** ((len(steps) + 1) / 2)) for steps, labels in descents(node)
    ]


def partial_trees(encoder, node):
    label, children = node
    own = encoder.node_decay**0.5
    yield (label, ()), own * encoder.decay * (1 if children else encoder.leaf_weight**0.5)
    for size in range(1, len(children) + 1):
        for kept in combinations(range(len(children)), size):
            skipped = kept[-1] - kept[0] + 1 - size
            for below in product(*(partial_trees(encoder, children[i]) for i in kept)):
                weight = reduce(lambda total, each: total * each[1], below, own * encoder.decay**skipped)
                yield (label, tuple(fragment for fragment, _ in below)), weight


def ngrams(encoder, sentence):
    for first, (word, _) in enumerate(sentence):
        for end in range(first + 1, min(first + encoder.max_ngram, len(sentence)) + 1):
            tags = tuple(("label", tag) for _, tag in sentence[first:end])
            yield (*tags, ("word", word)) if encoder.lexical and len(tags) == 1 else tags, 1.0


def subsequences(encoder, string):
    for length in range(1 if encoder.include_shorter else encoder.length, encoder.length + 1):
        for kept in combinations(range(len(string)), length):
            yield tuple(("word", string[i]) for i in kept), encoder.decay ** (kept[-1] - kept[0] + 1)


SUBSET_TREE = Definition(draw_tree, at_every_node(subset_trees), fragment_vector)
SUBPATH = Definition(draw_tree, at_every_node(subpaths), right_fold)
ROUTE = Definition(draw_tree, at_every_node(routes), right_fold)
PARTIAL_TREE = Definition(draw_tree, at_every_node(partial_trees), fragment_vector)
SENTENCE = Definition(draw_sentence, ngrams, left_fold)
STRING = Definition(draw_string, subsequences, left_fold)
