"""python -m tests.fuzzing.fuzzer [--inputs N] [--seed S] [--first I]

Feeds mutated inputs to the readers and to both query languages. Each must give a result or a DtkError, within
the caps. An input depends only on the seed and its number, so ``--first I --inputs 1`` repeats it.
"""

import gc
import random
import resource
import signal
import sys
import time
import traceback
import warnings
from collections import Counter

import click
import psutil

from dtkspark import DtkError
from tests.fuzzing import targets

CAP_SECONDS = 3
"""Of processor time, for one input. A runaway regular expression is stopped by dtkspark itself, sooner."""
CAP_BYTES = 2**30
"""Beyond what the process holds once it has loaded everything."""
_TARGETS = [target for target, share in targets.SHARES.items() for _ in range(share)]


class OverTime(BaseException):
    """No ``except Exception`` may take it for a bad file."""


def _stop(*_):
    raise OverTime(f"over {CAP_SECONDS} seconds")


def outcome_of(function, *arguments, cap=CAP_SECONDS):
    """Gives "read", "refused", or the exception that should not have been."""
    signal.signal(signal.SIGPROF, _stop)
    signal.setitimer(signal.ITIMER_PROF, cap)
    try:
        function(*arguments)
    except DtkError as error:
        is_hidden = isinstance(error.__context__, MemoryError) or not str(error).encode()
        return error if is_hidden else "refused"
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # a panic in a Rust library is no Exception
        return error
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return "read"


def _warm_up():
    """Imports and compiling are no input's fault."""
    for target in targets.SHARES:
        for number in range(20):
            outcome_of(*target(random.Random(number)), cap=0)
    outcome_of(targets.find_pattern, "NP < DT", cap=0)
    outcome_of(targets.find_fragment, "(NP DT NN)", cap=0)


def _limit(kind, most):
    hard = resource.getrlimit(kind)[1]
    resource.setrlimit(kind, (most if hard == resource.RLIM_INFINITY else min(most, hard), hard))


@click.command(help=__doc__)
@click.option("--inputs", default=1_000_000, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--first", default=0, show_default=True, help="The number of the first input.")
def main(inputs, seed, first):
    warnings.simplefilter("ignore")
    _warm_up()
    gc.freeze()
    if sys.platform == "linux":
        _limit(resource.RLIMIT_DATA, psutil.Process().memory_info().data + CAP_BYTES)
    counts, seconds, slowest, seen = Counter(), Counter(), Counter(), set()
    for number in range(first, first + inputs):
        started = time.process_time()
        if (number - first) % 1000 == 0:  # native code that hangs ignores the timer, but not this
            _limit(resource.RLIMIT_CPU, int(started) + 60)
            print(f"\rInput {number:,}", end="", file=sys.stderr, flush=True)
        chance = random.Random(seed * 2**40 + number)
        target = chance.choice(_TARGETS)
        function, *arguments = target(chance)
        outcome, name = outcome_of(function, *arguments), target.__name__
        if not isinstance(outcome, str):
            frames = traceback.extract_tb(outcome.__traceback__)
            place = next((frame for frame in reversed(frames) if "dtkspark" in frame.filename), frames[-1])
            if (kind := (type(outcome), place.filename, place.lineno)) not in seen:
                seen.add(kind)
                print(f"\nInput {number}: {arguments!a:.1500}")
                print(f"{place.filename}:{place.lineno}: {outcome!a:.300}", flush=True)
            outcome = "failed"
        counts[name, outcome] += 1
        seconds[name] += (spent := time.process_time() - started)
        slowest[name] = max(slowest[name], spent)
    print(f"\n{'Target':<16}{'Read':>9}{'Refused':>9}{'Failed':>8}{'Seconds':>9}{'Slowest':>9}")
    for name in sorted(seconds):
        read, refused, failed = (counts[name, each] for each in ("read", "refused", "failed"))
        print(f"{name:<16}{read:>9,}{refused:>9,}{failed:>8,}{seconds[name]:>9.1f}{slowest[name]:>9.2f}")
    sys.exit(bool(seen))


if __name__ == "__main__":
    main()
