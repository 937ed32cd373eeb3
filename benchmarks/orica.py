"""Online recursive ICA (ORICA; Hsu and others, 2016), written from its equations as a baseline."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

BLOCK = 8


def inverse_root(matrix: Array) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    return vectors / np.sqrt(values) @ vectors.T


def orica(samples: Array) -> Array:
    """The unmixing matrix after one pass. It is given a head start: exact batch whitening."""
    centred = samples - samples.mean(axis=0)
    whitening = inverse_root(centred.T @ centred / len(centred))
    white = centred @ whitening
    forgetting = 0.995 / np.arange(1, len(white) + 1) ** 0.6
    rotation = np.eye(len(whitening))
    for first in range(0, len(white), BLOCK):
        rates = forgetting[first : first + BLOCK]
        y = white[first : first + BLOCK] @ rotation.T
        f = -2 * np.tanh(y)
        weights = rates / (1 + rates * ((f * y).sum(axis=1) - 1))
        rotation = (rotation - (y.T * weights) @ (f @ rotation)) / np.prod(1 - rates)
        rotation = inverse_root(rotation @ rotation.T) @ rotation
    return rotation @ whitening
