"""From an estimator to a folder of C."""

from contextlib import ExitStack
from os import PathLike
from pathlib import Path

from sklearn.base import clone

from lobekit.codegen.project import plan_project
from lobekit.estimators.estimator import Estimator
from lobekit.io import model_file
from lobekit.io.drafts import draft_of
from lobekit.reference import checkpoint


def generate(
    model: Estimator,
    out_dir: str | PathLike[str],
    name: str = "model",
    target: str = "portable",
    *,
    n_inputs: int | None = None,
    ecosystem: str | None = None,
    overwrite: bool = False,
) -> Path:
    """Write a folder of C that starts where the model is, and return its path.

    An unfitted model gives blank C, with `n_inputs` inputs or else `n_components`.
    `ecosystem` keeps the build files of one system only. Files that were edited or added by
    hand are replaced only with `overwrite`.
    """
    if not model.__sklearn_is_fitted__():
        inputs = model.get_params().get("n_components") if n_inputs is None else n_inputs
        if not isinstance(inputs, int):
            raise ValueError("fit the model first, or give n_inputs for a blank one")
        model = clone(model).start(inputs)
    elif n_inputs not in (None, model.n_features_in_):
        raise ValueError(f"the model was fitted on {model.n_features_in_} inputs, not {n_inputs}")
    saved, pipeline = model.to_bytes(), model.pipeline_
    blank = saved == checkpoint.encode(pipeline, pipeline.blank())
    files, stale = plan_project(
        Path(out_dir),
        pipeline,
        None if blank else model.state_,
        name=name,
        target=target,
        ecosystem=ecosystem,
        model_file=model_file.encode(model),
        channels=model.channels_,
        units=model.units_,
        input_unit=model._quantizer.unit,
        sample_rate=model.sample_rate,
        overwrite=overwrite,
    )
    with ExitStack() as drafts:  # nothing is replaced until every file is whole
        for path, content in files.items():
            (target_path := Path(out_dir, path)).parent.mkdir(parents=True, exist_ok=True)
            drafts.enter_context(draft_of(target_path)).write_bytes(content)
    for each in stale:
        each.unlink()
    return Path(out_dir)
