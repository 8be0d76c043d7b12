"""Sums and compositions of label vectors, written down once and run by tuned code.

An encoder states its recurrence on a ``tape``. ``run`` evaluates the tape in any space.
"""
