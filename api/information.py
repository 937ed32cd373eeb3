"""Hyvärinen's (2001) transfer functions, noise functions and information objectives.

Each model of a neuron comes down to a *cost* G(u), the information that an output loses: the
objective is log |det W| - sum E G(u), and the learning rule's score is G'.
"""

from collections.abc import Callable
from math import gamma

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, gammainc, ndtr

Array = NDArray[np.float64]
Function = Callable[[Array], Array]

# As in the paper's figure 1, eq. 5 and 6 are scaled to look like eq. 4: the largest gap is least.
SIGMA = 1.702
C2 = 2.73

TRANSFERS: dict[str, Function] = {
    "logistic": expit,  # eq. 4
    "gaussian": lambda u: ndtr(u / SIGMA),  # eq. 5
    "subgaussian": lambda u: (1 + np.sign(u) * gammainc(1 / 4, (u / C2) ** 4)) / 2,  # eq. 6
    "linear": lambda u: u,
}

# -log f'(u), written out because f' underflows in the tails.
TRANSFER_COSTS: dict[str, Function] = {
    "logistic": lambda u: np.logaddexp(0, u) + np.logaddexp(0, -u),
    "gaussian": lambda u: (u / SIGMA) ** 2 / 2 + np.log(SIGMA * np.sqrt(2 * np.pi)),
    "subgaussian": lambda u: (u / C2) ** 4 + np.log(2 * C2 * gamma(5 / 4)),
    "linear": np.zeros_like,
}


def poisson_noise(r: float = 1.0) -> Function:
    """Eq. 9: h(u) = r + |u|, where r is the spontaneous firing rate."""
    if not 0 < r < np.inf:
        raise ValueError(f"r, the spontaneous firing rate, must be positive, got {r}")
    return lambda u: r + abs(u)


def transfer_cost(transfer: str | Function) -> Function:
    """-log f', for a transfer function given by its name or by its slope f'."""
    if callable(transfer):
        return lambda u: -np.log(transfer(u))
    if transfer not in TRANSFER_COSTS:
        raise ValueError(
            f"transfer must be one of {', '.join(TRANSFER_COSTS)}, or a function that gives its "
            f"slope; got {transfer!r}"
        )
    return TRANSFER_COSTS[transfer]


def noise_cost(h: Function) -> Function:
    """log sqrt h."""
    return lambda u: np.log(h(u)) / 2


def equivalent_noise(transfer: str | Function) -> Function:
    """h = 1 / f'^2, the noise with which a linear neuron carries the same information."""
    cost = transfer_cost(transfer)
    return lambda u: np.exp(2 * cost(u))


def nonlinear_information(
    W: ArrayLike, X: ArrayLike, transfer: str | Function = "logistic"
) -> float:
    """Eq. 3, less its constant, in nats a sample. The rows of X are centred samples."""
    return _information(W, X, transfer_cost(transfer))


def noisy_information(W: ArrayLike, X: ArrayLike, h: Function) -> float:
    """Eq. 22, less its constant, in nats a sample. The rows of X are centred samples."""
    return _information(W, X, noise_cost(h))


def _information(W: ArrayLike, X: ArrayLike, cost: Function) -> float:
    W, X = np.asarray(W, float), np.asarray(X, float)
    if X.ndim != 2 or W.shape != (X.shape[1],) * 2:
        raise ValueError(f"W must be square and as wide as X, got {W.shape} and {X.shape}")
    return float(np.linalg.slogdet(W)[1] - cost(X @ W.T).sum(axis=1).mean())
