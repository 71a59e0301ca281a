"""A network with one hidden layer, which corrects the log-odds of pairs."""

from typing import NamedTuple

import numpy as np
from scipy import special

from .._solvers.interrupt import checkpoint
from .._utils.rows import row_batches
from .._utils.types import Floats, Mask

N_UNITS, BATCH_PAIRS = 32, 512
# Training takes `EPOCHS` passes over the pairs, or `MAX_STEPS` batches if that is less.
EPOCHS, MAX_STEPS = 12, 4000
# The settings of AdamW (Loshchilov and Hutter, 2019). The rate falls linearly to 0.
RATE, DECAY, MOMENTUM, SQUARE_MOMENTUM = 0.02, 0.05, 0.9, 0.99


class Network(NamedTuple):
    """The weights of ReLUs, whose last input is a constant 1, and of their sum."""

    hidden: Floats  # inputs by units
    output: Floats

    def predict(self, inputs: Floats) -> Floats:
        """Return what to add to the log-odds."""
        out = np.empty(len(inputs))
        for batch in row_batches(len(inputs), BATCH_PAIRS):  # these stay in the cache
            units = inputs[batch] @ self.hidden
            out[batch] = np.maximum(units, 0, out=units) @ self.output
        return out


def mean_network(networks: list[Network]) -> Network:
    """Return one wider network, which predicts the mean of these."""
    hidden, output = map(np.hstack, zip(*networks, strict=True))
    return Network(hidden, output / len(networks))


def fit_network(
    inputs: Floats, offset: Floats, y: Mask, weight: Floats, seed: int
) -> Network:
    """Minimise the log loss of `offset` plus the network, on standardised inputs."""
    rng, (n_pairs, n_inputs) = np.random.RandomState(seed), inputs.shape
    inputs, offset = inputs.astype(np.float32), offset.astype(np.float32)
    weight = (weight / weight.mean()).astype(np.float32)
    # Each of these has the rows of `hidden`, and then `output`.
    params, gradient, mean, square = np.zeros((4, n_inputs + 1, N_UNITS), np.float32)
    hidden, output = params[:-1], params[-1]
    # An input that is constant here must have no say if it varies on new rows.
    varies = np.append(np.ptp(inputs[:, :-1], axis=0) > 0, True)[:, None]
    hidden[:] = varies * rng.normal(0, n_inputs**-0.5, hidden.shape)

    n_steps = min(MAX_STEPS, EPOCHS * n_pairs // BATCH_PAIRS + 1)
    n_epochs = n_steps * BATCH_PAIRS // n_pairs + 1
    order = np.concatenate([rng.permutation(n_pairs) for _ in range(n_epochs)])
    for step in range(n_steps):
        checkpoint()
        batch = order[step * BATCH_PAIRS : (step + 1) * BATCH_PAIRS]
        rows = inputs.take(batch, axis=0)
        units = np.maximum(rows @ hidden, 0)
        error = special.expit(offset[batch] + units @ output) - y[batch]
        error *= weight[batch]
        gradient[-1] = error @ units
        gradient[:-1] = (rows.T * error) @ (units > 0).astype(np.float32) * output
        gradient[:-1] *= varies
        mean += (1 - MOMENTUM) * (gradient - mean)
        square += (1 - SQUARE_MOMENTUM) * (gradient**2 - square)
        size = np.sqrt(square / (1 - SQUARE_MOMENTUM ** (step + 1))) + 1e-6
        params -= RATE * (1 - step / n_steps) * (mean / size + DECAY * params)
    return Network(hidden.astype(np.float64), output.astype(np.float64))
