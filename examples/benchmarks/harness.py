"""Time things, and print the tables of the benchmarks."""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from threadpoolctl import threadpool_limits


def timed(function, *args, **kwargs):
    """Return the wall-clock seconds of a call, with BLAS on one thread, and its result.

    A short call is repeated, up to five times or two seconds, and its best time counts.
    """
    times = []
    with threadpool_limits(1):
        while len(times) < 5 and sum(times) < 2:
            start = time.perf_counter()
            result = function(*args, **kwargs)
            times.append(time.perf_counter() - start)
    return min(times), result


def isolated(function, *args):
    """Call a function in a new process; return that process's peak MiB and the result."""
    context = multiprocessing.get_context("forkserver")
    with ProcessPoolExecutor(1, mp_context=context) as pool:
        return pool.submit(_with_peak_memory, function, *args).result()


def _with_peak_memory(function, *args):
    result = function(*args)
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20, result


def table(title, header, rows):
    """Print a titled table in reStructuredText, ready for doc/benchmarks.rst."""
    lines = [[str(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    rule = ["=" * width for width in widths]
    print(f"\n{title}\n")
    for line in [rule, lines[0], rule, *lines[1:], rule]:
        cells = (cell.ljust(width) for cell, width in zip(line, widths, strict=True))
        print("  ".join(cells).rstrip(), flush=True)


def percents(*fractions):
    """Format fractions as "64.8/39.7/29.0"."""
    return "/".join(f"{100 * fraction:.1f}" for fraction in fractions)
