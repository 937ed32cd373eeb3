"""The LCA estimator."""

import numpy as np

from lobekit.estimators import lloyd
from lobekit.estimators.density import LobeDensity
from lobekit.estimators.estimator import Array
from lobekit.estimators.exclusion import Exclude
from lobekit.estimators.learner import MAX_ITER, TOL
from lobekit.estimators.passes import Rows
from lobekit.estimators.quantizer import peak
from lobekit.reference.amnesic import Amnesic
from lobekit.reference.formats import SIGNAL_BITS
from lobekit.reference.lca import Lca
from lobekit.reference.lobes import MASTER_BITS
from lobekit.reference.novelty import Novelty
from lobekit.reference.reduction import CcipcaWhitener
from lobekit.reference.rescale import ADC_BITS, GUARD_BITS, Narrow
from lobekit.reference.stage import Stage
from lobekit.reference.upkeep import Upkeep
from lobekit.reference.whitener import Whitener

ENOUGH_ROUNDS = 512  # of looks at each output: more would hardly change `converged_`
SHAPE_ROWS = 8192  # on which the outputs' shapes are measured
LONGEST_MEMORY = 2**21  # rows: a learner forgets as much as further passes would teach it
WHITE_BITS = 10  # in 16 bits, room for peaks of 32 standard deviations
UPKEEP = {"reseed": Upkeep(), "eliminate": Upkeep(eliminate=True), "none": None, None: None}


class LCA(LobeDensity):
    """Lobe component analysis: the cheapest learner, and the one for any number of features.

    Parameters
    ----------
    n_components : int, optional
        The number of lobes. It may exceed the number of dimensions, which is the default.
    n_dimensions : int or float, optional
        CCIPCA first reduces the input to so many dimensions, or to this share of its variance.
    whiten : bool or "ccipca"
        False if the input is centred and white already, and "ccipca" for the paper's whitening.
    symmetric : bool
        False gives one-sided lobes, which tell x from -x (section 2.4).
    upkeep : {"reseed", "eliminate", "none"}
        What happens to duplicate and starved lobes. "none" is the algorithm as printed.
    mu : float, optional
        A fixed amnesic constant, in place of the schedule.
    n1, n2, c, r : number
        The amnesic schedule of Weng's eq. 12.
    exclude : list of int, optional
        Component numbers. The outputs are then the channels without these components.
    """

    _dimensions_parameter = "n_dimensions"

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_dimensions: int | float | None = None,
        whiten: bool | str = True,
        symmetric: bool = True,
        upkeep: str = "reseed",
        mu: float | None = None,
        n1: int = 2,
        n2: int = 12,
        c: float = 2.0,
        r: float | None = 10_000,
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
        self.n_dimensions = n_dimensions
        self.whiten = whiten
        self.symmetric = symmetric
        self.upkeep = upkeep
        self.mu = mu
        self.n1 = n1
        self.n2 = n2
        self.c = c
        self.r = r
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

    def _stages(self, inputs: int, samples: Array | None) -> list[Stage]:
        schedule = Amnesic(self.n1, self.n2, self.c, self.r)
        amnesic = schedule if self.mu is None else Amnesic.constant(self.mu)
        if self.upkeep not in UPKEEP:
            raise ValueError(f"upkeep must be reseed, eliminate or none, got {self.upkeep!r}")
        k = self._dimensions(inputs, samples)
        components = self._size("n_components", k)
        upkeep = UPKEEP[self.upkeep] if components > 1 else None  # a lone lobe has no rival
        lca = Lca(k, components, amnesic, bool(self.symmetric), upkeep, gives="components")
        front = self._front(inputs, k, samples)
        white = front[-1].gives if front else None
        novelty = Novelty(k, lca, reads=(white or "channels", "components"), gives="novelty")
        return [*front, lca, novelty]

    def _solve(self, rows: Rows) -> tuple[int, bool]:
        """Passes seed and tend the lobes. Each time that they double, the lobes are polished."""
        most = self._size("max_iter", MAX_ITER)
        for passes in range(1, most + 1):
            rows.learn()
            settled = passes * rows.count >= LONGEST_MEMORY
            if passes > 1 and passes.bit_count() == 1:
                self._polish(rows, most)
                settled |= self.state_["lca"]["rounds"] >= ENOUGH_ROUNDS or self.converged_
            if settled:
                break
        # Rows that were met again must not count as further evidence.
        self._components.stage.limit_hits(self.pipeline_.format, self.state_["lca"], rows.count)
        return passes, bool(settled)

    def _polish(self, rows: Rows, most: int) -> None:
        signal, f, state = self._components, self.pipeline_.format, self.state_["lca"]
        front = self._matrix(signal.reads[0]) / self._quantizer.units["channels"]
        rest = lloyd.rest_of_whitening(front, rows) if self.whiten else np.eye(len(front))
        lobes, hits = np.linalg.solve(rest, signal.stage.matrix(f, state).T).T, state["hits"]
        lobes, wins = lloyd.polish(lobes, rest @ front, rows, bool(self.symmetric), most, self.tol)
        lobes = lloyd.unit(lobes @ rest)
        state["lobes"] = np.rint(lobes * 2**MASTER_BITS) if f.fixed else lobes.T
        total = int(hits.sum())
        hits[:] = np.maximum(wins * total / max(wins.sum(), 1), 1) * (hits > 0)
        signal.stage.limit_hits(f, state, total)

        # The shapes that the lobes' running means saw were those before the polish.
        some = next(rows.shuffled())[:SHAPE_ROWS]
        sizes = abs(lobes @ front @ some.T)
        means = sizes.mean(axis=1, keepdims=True).clip(np.finfo(float).tiny)
        state["spreads"] = state["sizes"] * abs(sizes / means - 1).mean(axis=1)

    def _front(self, inputs: int, k: int, samples: Array | None) -> list[Stage]:
        """The stages that make the input white and, in fixed point, 16 bits wide."""
        if self.whiten == "ccipca":
            stages = [*self._conditioning(inputs), CcipcaWhitener(inputs, k, gives="white")]
        elif isinstance(self.whiten, str):
            raise ValueError(f'whiten must be True, False or "ccipca", got {self.whiten!r}')
        elif self.whiten:
            stages = [*self._reduction(inputs, k), Whitener(k, gives="white")]
        elif k < inputs:
            raise ValueError("white input has no dimensions to drop: n_dimensions needs whiten")
        else:
            stages = self._conditioning(inputs, centre=False)
        if self.dtype != "fixed":
            return stages
        if self.whiten:
            return [*stages, Narrow(k, SIGNAL_BITS - WHITE_BITS, gives="white")]
        counts = samples is not None and np.issubdtype(samples.dtype, np.integer)
        short = samples is not None and counts and peak(samples) <= 2**15
        if len(stages) == 1 and (short or not counts):
            return []  # the C function takes int16_t as it is
        return [
            *stages,
            Narrow(inputs, GUARD_BITS + (0 if short else ADC_BITS - 16), gives="white"),
        ]
