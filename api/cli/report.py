"""How the commands describe a model."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from lobekit.cli import terminal
from lobekit.estimators.estimator import Estimator
from lobekit.estimators.learner import Learner
from lobekit.summary import Component

MOST_TABLE_ROWS = 32
TITLES = ("component", "variance", "kurtosis", "frequency", "strongest in", "error", "beats/min")


def print_components(model: Estimator, components: Sequence[Component]) -> None:
    unit = "Hz" if model.sample_rate else "/sample"
    rows = [
        (
            str(index),
            f"{each.variance_share:.1%}",
            f"{each.kurtosis:.1f}",
            f"{float(f'{each.main_frequency:.3g}'):g} {unit}",
            each.strongest_channel,
            "" if each.uncertainty is None else f"{each.uncertainty:.2f}",
            f"{each.beats_per_minute:.0f}" if each.beats_per_minute else "",
        )
        for index, each in enumerate(components[:MOST_TABLE_ROWS])
    ]
    columns = [column for column in zip(TITLES, *rows, strict=True) if any(column[1:])]
    titles, *cells = zip(*columns, strict=True)
    terminal.print_table(titles, cells)
    if len(components) > len(rows):
        print(f"and {len(components) - len(rows)} more, which --json lists")


def print_verdict(model: Estimator) -> None:
    learned = f"{type(model).__name__} ({model.dtype})"
    if not isinstance(model, Learner):
        print(f"{learned} has learned from {model.n_samples_seen_:,} samples.")
    elif model.converged_:
        print(f"{learned} converged on {model.n_samples_seen_:,} samples.")
    else:
        print(
            f"{learned} has not converged on {model.n_samples_seen_:,} samples, so some of its "
            "components may be mixtures. A longer recording may help."
        )
    if model.dtype == "fixed" and model.full_scale_ is None:
        print("The samples are whole numbers, so the model takes the ADC's counts as they are.")
    elif model.dtype == "fixed":
        scales = ", ".join(f"±{scale:g}" for scale in np.array(model.full_scale_, ndmin=1))
        print(f"Full scale is {scales}, in the input's units.")
    if model.saturations_:
        print(f"{model.saturations_:,} values were at the rails; raise --full-scale.")


def describe_outputs(model: Any) -> str:
    if getattr(model, "exclude", None) is not None:
        removed = ", ".join(map(str, model.exclude)) or "none"
        return f"{model.n_features_in_} cleaned channels (components removed: {removed})"
    if hasattr(model, "n_components_"):
        return f"{model.n_components_} component{'s' * (model.n_components_ > 1)}"
    return str(model._gives)


def print_result(result: Any, as_json: bool) -> None:
    if as_json:
        terminal.print_json(asdict(result))
    else:
        print(result)
