"""``cached_property`` without a lock.

Python 3.11's holds one lock for all the instances of a class. A process that forks while another thread
holds it leaves the child waiting for ever. Here two threads may both compute a value, and the first wins.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from functools import cached_property
else:

    class cached_property:
        def __init__(self, compute):
            self._compute, self.__doc__ = compute, compute.__doc__

        def __set_name__(self, owner, name):
            self._name = name

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            return vars(instance).setdefault(self._name, self._compute(instance))


__all__ = ["cached_property"]
