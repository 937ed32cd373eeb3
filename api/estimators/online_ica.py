"""The OnlineICA estimator."""

from collections.abc import Iterator
from contextlib import suppress
from typing import ClassVar, Self

from sklearn.base import clone

from lobekit.estimators.backends import runner, shared_pipeline
from lobekit.estimators.estimator import Array
from lobekit.estimators.exclusion import Exclude
from lobekit.estimators.learner import MAX_ITER, TOL, Learner
from lobekit.estimators.passes import Rows
from lobekit.estimators.quantizer import FullScale
from lobekit.estimators.rereading import Rereader
from lobekit.estimators.rotation import Rotation
from lobekit.reference.ica import Ica
from lobekit.reference.pipeline import Pipeline
from lobekit.reference.stage import Stage, State
from lobekit.reference.temporal import MAX_SOURCES, Temporal

METHODS = ("auto", "temporal", "gradient")
WHITENINGS = ("unit-variance", "arbitrary-variance")
REDUCER_ROWS, REDUCER_PASSES = 2**17, 32  # `fit` teaches a reducer for the shorter of these


class OnlineICA(Learner):
    """Independent component analysis in one pass, with nothing to tune.

    It finds peaked and flat sources alike, follows a mixture that drifts, and starts over by
    itself when the mixture is replaced. Give it the `sample_rate` of a time series, and it also
    tells sources apart by their spectra and their changes of level, which is far more accurate.

    Parameters
    ----------
    n_components : int or float
        The number of sources, at most that of the inputs, or the share of the variance to keep.
        By default there is one for each input.
    method : {"auto", "temporal", "gradient"}
        "auto" is "temporal" if there is a `sample_rate` and at most 32 sources. For k sources,
        "temporal" takes memory and time of order k³, and "gradient" of order k².
    exclude : list of int
        Components to remove. The outputs are then the input channels without them.
    whiten : {"unit-variance", "arbitrary-variance"}
        As in scikit-learn's FastICA. The components have unit variance with either.
    """

    _loose: ClassVar[set[str]] = Learner._loose | {"whiten"}

    def __init__(
        self,
        n_components: float | None = None,
        *,
        method: str = "auto",
        exclude: Exclude = None,
        whiten: str = "unit-variance",
        max_iter: int = MAX_ITER,
        tol: float = TOL,
        random_state: int | None = None,
        dtype: str = "f32",
        backend: str = "auto",
        sample_rate: float | None = None,
        highpass: float | None = None,
        lowpass: float | None = None,
        notch: float | None = None,
        full_scale: float | None = None,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.exclude = exclude
        self.whiten = whiten
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.dtype = dtype
        self.backend = backend
        self.sample_rate = sample_rate
        self.highpass = highpass
        self.lowpass = lowpass
        self.notch = notch
        self.full_scale = full_scale

    def _stages(self, inputs: int, samples: Array | None) -> list[Stage]:
        for name, choices in (("method", METHODS), ("whiten", WHITENINGS)):
            if (value := getattr(self, name)) not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}, got {value!r}")
        k = self._dimensions(inputs, samples)
        reduction = self._reduction(inputs, k)
        if not self._is_temporal(k):
            return [*reduction, Ica(k, gives="components")]
        if self.sample_rate is None:
            raise ValueError('method="temporal" is for time series, so it needs sample_rate')
        return [*reduction, Temporal(k, self.sample_rate, gives="components")]

    def _is_temporal(self, k: int) -> bool:
        if self.method == "auto":
            return self.sample_rate is not None and k <= MAX_SOURCES
        return self.method == "temporal"

    def _solve(self, rows: Rows) -> tuple[int, bool]:
        stage = self._components.stage
        reducer = self._teach_reducer(rows) if len(rows.learner.stages) > 1 else None

        def blocks() -> Iterator[Array]:
            if reducer is None:
                return rows.blocks()
            run, state = runner(reducer, self.backend).run, reducer.take(self.state_)
            return (run(state, block, False) for block in rows.blocks())

        if isinstance(stage, Ica):
            rotation = Rotation(blocks, self._seed())
            result = rotation.solve(self._size("max_iter", MAX_ITER), self.tol)
            rotation.hand_over(stage, self.pipeline_.format, self.state_[stage.name])
            return result
        assert isinstance(stage, Temporal)
        rereader = Rereader(stage, self.pipeline_.format, self.backend)
        result = rereader.solve(blocks, rows.count, self._size("max_iter", MAX_ITER), self.tol)
        rereader.hand_over(self.state_[stage.name], rows.count)
        return result

    def _teach_reducer(self, rows: Rows) -> Pipeline:
        """The reducer goes first, since the statistics after it assume that it stands still."""
        reducer = shared_pipeline(self.dtype, rows.learner.stages[:1])
        state, name = reducer.blank(), reducer.stages[0].name
        for _ in range(min(-(-REDUCER_ROWS // rows.count), REDUCER_PASSES)):
            for block in rows.shuffled():
                runner(reducer, self.backend).run(state, block)
        self.state_[name] = state[name]
        return reducer

    def _adopt(self, pipeline: Pipeline, state: State, full_scale: FullScale) -> None:
        stage = pipeline.plan.named["components"].stage
        if isinstance(stage, Ica) and self._is_temporal(stage.inputs):
            self.method = "gradient"  # what was stored goes on by the method that learned it
        super()._adopt(pipeline, state, full_scale)

    def load_bytes(self, data: bytes) -> Self:
        """Take up a checkpoint of this model. With `method="auto"`, either method's will do."""
        if self.method == "auto" and isinstance(self._components.stage, Temporal):
            with suppress(ValueError):
                other = clone(self).set_params(method="gradient", n_components=self.n_components_)
                other.set_params(full_scale=self.full_scale_).start(self.n_features_in_)
                other.load_bytes(data)
                self.method, self.pipeline_ = "gradient", other.pipeline_
        return super().load_bytes(data)
