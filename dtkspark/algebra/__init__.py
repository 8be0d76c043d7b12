"""Label vectors, and their sums and compositions, written down once and run by tuned code.

An encoder states its recurrence on a ``tape``. ``run`` evaluates the tape in any space.
"""
