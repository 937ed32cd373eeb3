"""A learner as one of MNE's own ICA objects."""

from typing import Any

import mne
import numpy as np

from lobekit import mne_raw
from lobekit.estimators.learner import Learner


def to_mne(model: Learner, info: Any) -> Any:
    """An `mne.preprocessing.ICA` with the model's components and its `exclude`.

    Parameters
    ----------
    model : OnlineICA, Infomax, LCA or CCIPCA
        A fitted model with no more components than channels.
    info : mne.Info
        It holds the model's channels, in any order. Scalp maps need its montage.
    """
    if not isinstance(model, Learner):
        raise ValueError(f"{type(model).__name__} has no fixed components to give to MNE")
    count, inputs = model.components_.shape
    if count > inputs:
        raise ValueError(f"MNE cannot take {count} components of only {inputs} channels")
    indices = np.array([info.ch_names.index(name) for name in mne_raw.channels(model, info)])
    order, volts = np.argsort(indices), mne_raw.volts(model)

    # MNE divides each channel by a scale, turns the result onto orthogonal axes, and unmixes those.
    left, lengths, axes = np.linalg.svd(model.components_[:, order])
    ica = mne.preprocessing.ICA(method="infomax")
    ica.info = mne.pick_info(info, indices[order])
    ica.ch_names = ica.info.ch_names
    ica.pre_whitener_, ica.pca_mean_ = volts[order, None], model.mean_[order]
    ica.pca_components_, ica.unmixing_matrix_ = axes, left * lengths
    ica.mixing_matrix_ = np.linalg.pinv(ica.unmixing_matrix_)
    ica.pca_explained_variance_ = np.pad((ica.mixing_matrix_**2).sum(axis=1), (0, inputs - count))
    ica.n_components = ica.n_components_ = count
    ica.n_samples_, ica.n_iter_ = model.n_samples_seen_, model.n_iter_
    ica.current_fit, ica.reject_ = "raw", None
    ica.exclude = [] if model.exclude is None else [int(i) for i in model.exclude]
    ica._update_ica_names()
    return ica
