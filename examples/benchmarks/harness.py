"""Time things, and print the tables of the benchmarks."""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from sklearn.metrics import f1_score
from threadpoolctl import threadpool_limits

from sklmulti import predict_top_k
from sklmulti.metrics import inverse_propensity, precision_at_k, psprecision_at_k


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
    """Call a function in a new process; return its peak MiB and the result."""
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


def quality(model, data):
    """Return the cells P@1/3/5, PSP@1/3/5 and micro/macro-F1 of a fitted model."""
    Y, rarity = data.Y_test, inverse_propensity(data.Y)
    top, predicted = predict_top_k(model, data.X_test)[0], model.predict(data.X_test)
    return (
        percents(*(precision_at_k(Y, top, k) for k in (1, 3, 5))),
        percents(
            *(psprecision_at_k(Y, top, k, inverse_propensity=rarity) for k in (1, 3, 5))
        ),
        percents(
            *(
                f1_score(Y, predicted, average=a, zero_division=0)
                for a in ("micro", "macro")
            )
        ),
    )
