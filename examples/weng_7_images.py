"""Weng figure 7: the lobes of 500,000 patches of natural images. Needs scikit-image."""

import time

import matplotlib.pyplot as plt
import numpy as np
from experiment import Array, options, print_table, save, whitening_matrix
from numpy.lib.stride_tricks import sliding_window_view
from skimage import color, data, util
from sklearn.datasets import load_sample_images

from lobekit import LCA

BATCH = 20_000


def photographs() -> list[Array]:
    images = [*load_sample_images().images, data.chelsea(), data.coffee()]
    images += [data.camera(), data.grass(), data.gravel()]
    grey = [color.rgb2gray(i) if i.ndim == 3 else util.img_as_float(i) for i in images]
    return [(image - image.mean()) / image.std() for image in grey]


def patches(images: list[Array], side: int, random: np.random.Generator) -> Array:
    drawn = []
    for image, share in zip(images, np.array_split(range(BATCH), len(images)), strict=True):
        windows = sliding_window_view(image, (side, side))
        drawn.append(windows[tuple(random.integers(n, size=len(share)) for n in windows.shape[:2])])
    flat = random.permutation(np.concatenate(drawn)).reshape(BATCH, -1)
    return flat - flat.mean(axis=1, keepdims=True)  # or brightness alone wins a quarter of them


def shape_measures(features: Array) -> tuple[float, float]:
    """Medians of the energy in the strongest tenth of the pixels, and of gradient coherence."""
    energy = np.sort(features.reshape(len(features), -1) ** 2)
    local = energy[:, -energy.shape[1] // 10 :].sum(axis=1) / energy.sum(axis=1)
    down, across = np.gradient(features, axis=(1, 2))
    doubled = (across + 1j * down) ** 2  # opposite gradients have one orientation
    oriented = abs(doubled.sum(axis=(1, 2))) / abs(doubled).sum(axis=(1, 2))
    return float(np.median(local)), float(np.median(oriented))


if __name__ == "__main__":
    args = options(__doc__)
    side, batches = (4, 1) if args.quick else (16, 25)
    images, random = photographs(), np.random.default_rng(0)
    whitening = whitening_matrix(np.vstack([patches(images, side, random) for _ in range(5)]))
    model, seconds = LCA(whiten=False, upkeep="none").start(side**2), 0.0
    model.transform(np.zeros((1, side**2)))  # compiles, outside the timing
    for _ in range(batches):
        white = (patches(images, side, random) @ whitening.T).astype(np.float32)
        started = time.process_time()
        model.partial_fit(white)
        seconds += time.process_time() - started

    order = np.argsort(-model.hits_)
    lobes, dewhitening = model.components_[order], np.linalg.inv(whitening)
    views = {
        "de-whitened lobes": lobes @ dewhitening.T,
        "inverse of B, as printed": np.linalg.pinv(lobes).T @ dewhitening.T,
        "random white directions": random.normal(size=lobes.shape) @ dewhitening.T,
    }
    views = {name: rows.reshape(-1, side, side) for name, rows in views.items()}
    figure, (tiles, hits) = plt.subplots(2, figsize=(8, 10), height_ratios=[4, 1], layout="tight")
    shown = views["de-whitened lobes"]
    shown = shown / abs(shown).max(axis=(1, 2), keepdims=True)
    tiles.imshow(util.montage(shown, padding_width=1, fill=-1), cmap="gray", vmin=-1, vmax=1)
    tiles.set(xticks=[], yticks=[], title="(a) lobes, in decreasing order of hits")
    hits.bar(range(side**2), model.hits_[order], width=1)
    hits.set(xlabel="lobe", ylabel="hits", title="(b) hits")
    print_table(["", "localised", "oriented"], [[n, *shape_measures(v)] for n, v in views.items()])
    print(f"Hit entropy: {model.hit_entropy_ / np.log2(side**2):.3f} of uniform")
    print(f"Learning {batches * BATCH:,} patches took {seconds:.1f} CPU seconds")
    save(figure, args.out / "weng-7.png")
