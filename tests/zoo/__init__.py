"""Models and signals that between them reach every stage."""

import hashlib
import pkgutil
from importlib import import_module

import numpy as np

import lobekit
from lobekit.metrics import laplace_mixture

LEARNERS = ["OnlineICA", "LCA", "CCIPCA", "Infomax"]
DEVICE_FORMATS = ["f32", "fixed"]
FILTERS = {"sample_rate": 250, "highpass": 1, "lowpass": 40, "notch": 50}
FULL_SCALE = 4096.0

# Each module of this folder adds its own, as name: (estimator, inputs, parameters).
MODELS = {
    name: model
    for module in pkgutil.iter_modules(__path__)
    for name, model in import_module(f"{__name__}.{module.name}").MODELS.items()
}


def build(name, dtype, **more):
    """A blank model of the zoo."""
    estimator, inputs, parameters = MODELS[name]
    model = getattr(lobekit, estimator)(dtype=dtype, full_scale=FULL_SCALE, **parameters | more)
    return model.start(inputs)


def rough_signal(inputs, calm, seed=0):
    """A mixture that meets each kind of trouble, with `calm` ordinary rows around each."""
    samples = laplace_mixture(inputs, 10 * calm, seed)[0]
    parts = np.split(samples, 10)
    parts[0][: calm // 20] = 0
    parts[0][: calm // 5, -1] = 0
    parts[1][calm // 2 :: calm // 8] *= 1000
    parts[2][:, -1] = parts[2][:, 0]
    parts[3][:, -1] = parts[3][:, 0]
    parts[4][:] = 0
    parts[5] *= 100
    parts[6][:] = FULL_SCALE * (-1) ** np.arange(calm)[:, None]
    parts[7] *= 1e-3
    parts[8][:, 0] = FULL_SCALE
    return samples


def exact_signal(inputs):
    """A mixture that is the same on every machine."""
    noise = np.frombuffer(hashlib.shake_128(b"lobekit").digest((10_000 + inputs) * inputs), np.int8)
    rows = noise.astype(np.int64).reshape(-1, inputs)
    return (rows[inputs:] ** 3) @ rows[:inputs] / 2**21


def exact_digest(model, learn):
    """A digest of the outputs for that mixture and, if it learns from it, of the state too."""
    mixture = exact_signal(model.n_features_in_)
    if learn:
        return hashlib.sha256(model.stream_raw(mixture).tobytes() + model.to_bytes()).hexdigest()
    return hashlib.sha256(model.transform(mixture).tobytes()).hexdigest()
