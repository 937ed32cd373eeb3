"""The Infomax estimator."""

from bisect import bisect
from functools import cache
from typing import Any, cast

import numpy as np

from lobekit.estimators.covariance import principal_axes, whitening
from lobekit.estimators.estimator import Array
from lobekit.estimators.exclusion import Exclude
from lobekit.estimators.learner import MAX_ITER, TOL, Learner
from lobekit.estimators.newton import Objective, solve
from lobekit.estimators.passes import Rows
from lobekit.information import Function, noise_cost, poisson_noise, transfer_cost
from lobekit.reference import infomax
from lobekit.reference.stage import COUNT_LIMIT, Stage
from lobekit.reference.whitener import Whitener

LINEAR_PENALTY = 0.05
MOST_VALUES = 2**23  # that `fit` holds in memory; a longer recording is thinned
KNOT_STEP = 2.0**-infomax.KNOT_BITS
KNOTS = np.linspace(-infomax.REACH, infomax.REACH, infomax.KNOTS)
SCALES = np.ldexp(np.arange(16, 32) / 16, np.arange(-20, 20)[:, None])  # an octave a row

Score = tuple[float, tuple[float, ...]]  # a scale, and the table at that scale


class Infomax(Learner):
    """ICA by maximising information flow, with the natural gradient: Hyvärinen (2001).

    Parameters
    ----------
    n_components : int or float, optional
        A count, or the share of the variance to keep, such as 0.99. The default keeps all.
    transfer : str or callable, optional
        "logistic" (eq. 4), "gaussian" (eq. 5), "subgaussian" (eq. 6), "linear", a function that
        gives the slope f'(u), or "extended", which picks eq. 4 or eq. 6 for each output. The
        default is logistic, or linear if there is `noise`.
    noise : "poisson" or callable, optional
        The noise variance h(u). "poisson" is r + |u| (eq. 9), and the default is constant.
    r : float
        The spontaneous firing rate of Poisson-like noise.
    penalty : float, optional
        Footnote 2's alpha, on the weights from white input. The default is 0.05 if the transfer
        function is linear, and otherwise 0.
    block_size : int
        The number of samples whose gradients make one step.
    exclude : list of int, optional
        Component numbers. The outputs are then the channels without these components.
    """

    _needs_covariance = True

    def __init__(
        self,
        n_components: int | float | None = None,
        *,
        transfer: str | Function | None = None,
        noise: str | Function | None = None,
        r: float = 1.0,
        penalty: float | None = None,
        block_size: int = 1,
        exclude: Exclude = None,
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
        self.transfer = transfer
        self.noise = noise
        self.r = r
        self.penalty = penalty
        self.block_size = block_size
        self.exclude = exclude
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

    @property
    def scale_(self) -> float:
        """Outputs have about unit variance. The paper's W is this times `components_`."""
        self._fitted_state()
        return next(s.scale for s in self.pipeline_.stages if isinstance(s, infomax.Infomax))

    def _stages(self, inputs: int, samples: Array | None) -> list[Stage]:
        settings = (self.transfer, self.noise, self.r, self.penalty)
        named = not any(map(callable, settings))
        (scale, score), *flat = _named_scores(*settings) if named else map(_tabulate, self._costs())
        block, k = self._size("block_size", 1), self._dimensions(inputs, samples)
        learner = infomax.Infomax(
            k, score, flat[0][1] if flat else None, block, scale, gives="components"
        )
        return [*self._reduction(inputs, k), Whitener(k, gives="white"), learner]

    def _solve(self, rows: Rows) -> tuple[int, bool]:
        """The objective's maximum, in a state that a device can go on from."""
        f, stage = self.pipeline_.format, self._components.stage
        front, rank = self._whiten(rows)
        stride = -(-rows.count * stage.inputs // MOST_VALUES)
        front = front[:rank].astype(np.float32)
        white = np.hstack(
            [front @ block[::stride].astype(np.float32, copy=False).T for block in rows.blocks()]
        )
        matrix, steps, settled = np.eye(stage.inputs), 1, True
        if rank:
            objective, most = Objective(stage, self.backend), self._size("max_iter", MAX_ITER)
            matrix[:rank, :rank], steps, settled = solve(objective, white, most, self.tol)
            outputs = matrix[:rank, :rank].astype(np.float32) @ white
            noise = objective.noise(outputs)
            stage.adopt(f, self.state_[stage.name], matrix, outputs, noise)
        return steps, settled

    def _whiten(self, rows: Rows) -> tuple[Array, int]:
        """Give the stages ahead their exact answers. Returns their joint matrix, and its rank."""
        f, (*reducers, whitener, _) = self.pipeline_.format, cast(Any, rows.learner.stages)
        matrix, basis = rows.covariance, np.eye(rows.learner.inputs)
        for reducer in reducers:
            variances, vectors = principal_axes(matrix)
            state = self.state_[reducer.name]
            reducer.adopt(f, state, vectors[: reducer.outputs], variances, rows.count)
            basis = reducer.matrix(f, state)
        front, rank = whitening(basis @ matrix @ basis.T)
        state = self.state_[whitener.name]
        whitener.set_matrix(f, state, front * f.signal_unit)
        state["age"] = min(rows.count + whitener.start.warm_up, COUNT_LIMIT)
        return front @ basis, rank

    def _costs(self) -> list[Function]:
        """The cost of an output; for extended infomax, of a peaked and of a flat one."""
        if self.transfer == "extended":
            return [self._cost("logistic"), self._cost("subgaussian")]
        return [self._cost(self.transfer or ("logistic" if self.noise is None else "linear"))]

    def _cost(self, transfer: str | Function) -> Function:
        terms = [transfer_cost(transfer)]
        if callable(self.noise):
            terms.append(noise_cost(self.noise))
        elif self.noise == "poisson":
            terms.append(noise_cost(poisson_noise(self.r)))
        elif self.noise is not None:
            raise ValueError(f'noise must be None, "poisson" or a function, got {self.noise!r}')
        penalty = LINEAR_PENALTY * (transfer == "linear") if self.penalty is None else self.penalty
        if not 0 <= penalty < np.inf:
            raise ValueError(f"penalty must be zero or positive, got {penalty}")
        # With white input, |w|^2 is E u^2.
        return lambda u: sum((term(u) for term in terms), penalty * u**2)


@cache
def _named_scores(transfer: Any, noise: Any, r: float, penalty: Any) -> list[Score]:
    model = Infomax(transfer=transfer, noise=noise, r=r, penalty=penalty)
    return [_tabulate(cost) for cost in model._costs()]


def _slopes(cost: Function, scale: float) -> Array | None:
    """The slope of cost(scale u) at each knot. Tails where it overflows are made level."""
    with np.errstate(all="ignore"):
        after, before = (cost(scale * (KNOTS + side * KNOT_STEP / 2)) for side in (1, -1))
        slopes = (after - before) / KNOT_STEP
    finite = np.isfinite(slopes)
    if not finite[abs(KNOTS) <= 2].all():
        return None
    return np.interp(KNOTS, KNOTS[finite], slopes[finite])


def _tabulate(cost: Function) -> Score:
    """The scale at which a Gaussian output is at rest, E score(u) u = 1, and the score there."""
    weights = np.exp(-(KNOTS**2) / 2) * KNOT_STEP / np.sqrt(2 * np.pi)

    def too_large(scale: float) -> bool:
        slopes = _slopes(cost, scale)
        return slopes is None or bool(weights @ (slopes * KNOTS) >= 1)

    octave = next((scales for scales in SCALES if too_large(scales[-1])), None)
    if octave is None:
        raise ValueError(
            "with this noise the weights would grow without limit: "
            "give a positive penalty, or a transfer function that saturates"
        )
    scale = octave[bisect(octave, False, key=too_large)]
    if (slopes := _slopes(cost, scale)) is None:
        raise ValueError(
            "the noise variance and the transfer function's slope must be positive and "
            f"finite, but are not for some u within {2 * scale:.3g} of zero"
        )
    # Rounded, so that the last bits of one machine's logarithm do not reach the model.
    table = np.clip(slopes, -infomax.SCORE_LIMIT, infomax.SCORE_LIMIT).round(4)
    return float(scale), tuple(table.tolist())
