"""
=====================
Fit on a Dask cluster
=====================

Inside ``joblib.parallel_config(backend="dask")`` the blocks of labels go to the workers
of a cluster, and the model is the one that a single process fits. Install
``sklmulti[dask]``, then start two local workers, or join a running scheduler::

    python dask_cluster.py
    python dask_cluster.py tcp://scheduler:8786

The scheduler and every worker need the same version of sklmulti. See :ref:`clusters`.
"""

import argparse
import time

from dask.distributed import Client
from joblib import parallel_config

from sklmulti import RobustHingeClassifier
from sklmulti.datasets import make_long_tail_classification


def connect(address):
    """Join a scheduler, or start a cluster that closes with its client."""
    if address is not None:
        return Client(address)
    return Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )


def fit(where, X, Y):
    start = time.perf_counter()
    model = RobustHingeClassifier().fit(X, Y)
    print(f"Fitted {Y.shape[1]} labels {where} in {time.perf_counter() - start:.1f} s")
    return model


def main():
    parser = argparse.ArgumentParser(description="Fit sklmulti on a Dask cluster.")
    parser.add_argument("address", nargs="?", help="of a scheduler; default: start one")
    address = parser.parse_args().address

    X, Y = make_long_tail_classification(5000, 5000, 500, random_state=0)
    local = fit("in this process", X, Y)
    with connect(address) as client, parallel_config(backend="dask"):
        remote = fit(f"on {len(client.nthreads())} workers", X, Y)
    print(f"Largest difference in a weight: {abs(local.coef_ - remote.coef_).max()}")


# Local workers import this file, and must not start clusters of their own.
if __name__ == "__main__":
    main()
