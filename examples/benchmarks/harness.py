"""Time things, and print the tables of the benchmarks."""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache

from sklearn.base import clone
from sklearn.metrics import f1_score
from threadpoolctl import ThreadpoolController

from sklmulti import predict_top_k
from sklmulti.metrics import inverse_propensity, precision_at_k, psprecision_at_k


def timed(function, *args, budget=2.0, **kwargs):
    """Return the wall-clock seconds of a call, with BLAS on one thread, and its result.

    A short call is repeated, up to five times or `budget` seconds, and the best counts.
    """
    times = []
    with _thread_pools().limit(limits=1):
        while len(times) < 5 and sum(times) < budget:
            start = time.perf_counter()
            result = function(*args, **kwargs)
            times.append(time.perf_counter() - start)
    return min(times), result


_thread_pools = cache(ThreadpoolController)


def timed_fit(model, X, Y, **fit_params):
    """Return the seconds that a clone of `model` takes to fit, and that clone."""
    return timed(lambda: clone(model).fit(X, Y, **fit_params), budget=1.0)


def untuned(model):
    """Return a clone that fits no folds for thresholds or calibration."""
    cut = {"threshold": None} if "threshold" in model.get_params() else {}
    return clone(model).set_params(calibrate=False, **cut)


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
    """Print a table in reStructuredText, which the manual knows by its title."""
    lines = [[str(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    rule = ["=" * width for width in widths]
    print(f"\n.. table:: {' '.join(title.split())}\n")
    for line in [rule, lines[0], rule, *lines[1:], rule]:
        cells = (cell.ljust(width) for cell, width in zip(line, widths, strict=True))
        print("   " + "  ".join(cells).rstrip(), flush=True)


def figure(value):
    """Format a positive number to two or three digits."""
    return f"{value:#.2g}" if value < 1 else f"{value:,.{int(value < 100)}f}"


def times(ratio):
    """Format a ratio as "7.3×"."""
    return f"{figure(ratio)}×"


def percents(*fractions):
    """Format fractions as "64.8/39.7/29.0"."""
    return "/".join(f"{100 * fraction:.1f}" for fraction in fractions)


def f1_scores(Y, predicted):
    """Return micro- and macro-F1."""
    return [
        f1_score(Y, predicted, average=average, zero_division=0)
        for average in ("micro", "macro")
    ]


def quality(model, data):
    """Return the cells P@1/3/5, PSP@1/3/5 and micro/macro-F1 of a fitted model."""
    Y, rarity = data.Y_test, inverse_propensity(data.Y)
    top, predicted = predict_top_k(model, data.X_test)[0], model.predict(data.X_test)
    return (
        percents(*(precision_at_k(Y, top, k) for k in (1, 3, 5))),
        percents(
            *(psprecision_at_k(Y, top, k, inverse_propensity=rarity) for k in (1, 3, 5))
        ),
        percents(*f1_scores(Y, predicted)),
    )
