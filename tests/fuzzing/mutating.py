"""Seeded damage to bytes: what breaks at random, and the signs that a format gives a meaning."""

SIGNS = [
    *(bytes([byte]) for byte in b"()[]{}<>\"'`\\/|_,;:.#%*=-+!?@~$^& \t\r\n\x00\x1a\x1b\x7f\x80\xff"),
    *map(str.encode, "\ufeff\u00a0\u2028\u200b\u0301\u0085é²٣😀İ⦅␣␛"),
    *b"0 1 -1 00 1.1 1-2 2-1 1e999 NaN null true 99999999999999999999".split(),
    *rb'\ud800 \u0000 \" "" [] {} () ... -NONE- -LRB- ROOT text tree tokens tags'.split(),
    *b"<s> </s> |BT| |ET| -DOCSTART- SpaceAfter=No".split(),
    *(b"\r\n", b"\n\n", b"\t_\t", b"# text = ", b"# newdoc", b"# global.columns = ID FORM", b"\xed\xa0\x80"),
]
MOST_BYTES = 2**14


def mutated(chance, data, others):
    """The data after one to four changes. ``others`` lend pieces of themselves."""
    for _ in range(chance.choice([1, 1, 2, 2, 3, 4])):
        start = chance.randrange(len(data) + 1)
        end = start + chance.choice([0, 1, 1, 2, 3, 8, 30])
        data = chance.choice(_CHANGES)(chance, data, start, end, others)[:MOST_BYTES]
    return data


def _flip(chance, data, start, end, others):
    bit = 1 << chance.randrange(8)
    return data[:start] + bytes(byte ^ bit for byte in data[start : start + 1]) + data[start + 1 :]


def _sign(chance, data, start, end, others):
    return data[:start] + chance.choice(SIGNS) + data[end:]


def _delete(chance, data, start, end, others):
    return data[:start] + data[end + 1 :]


def _cut_short(chance, data, start, end, others):
    return data[:start] if chance.random() < 0.7 else data[start:]


def _repeat(chance, data, start, end, others):
    """Now and then by the thousand, which shows time that grows too fast, and deep recursion."""
    times = 2000 if chance.random() < 0.002 else chance.choice([2, 2, 2, 2, 3, 3, 5, 25])
    return data[:start] + (data[start:end] or chance.choice(SIGNS)) * times + data[end:]


def _splice(chance, data, start, end, others):
    other = chance.choice(others)
    at = chance.randrange(len(other) + 1)
    return data[:start] + other[at : at + chance.choice([2, 8, 40])] + data[end:]


def _everywhere(chance, data, start, end, others):
    return data.replace(data[start : start + 1] or b" ", chance.choice(SIGNS))


def _swap_lines(chance, data, start, end, others):
    lines = data.splitlines(keepends=True) or [b""]
    lines.insert(chance.randrange(len(lines) + 1), lines.pop(chance.randrange(len(lines))))
    return b"".join(lines)


_CHANGES = [_flip, _sign, _sign, _sign, _delete, _cut_short, _repeat, _splice, _everywhere, _swap_lines]
