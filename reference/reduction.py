"""CCIPCA as a stage ahead of a learner."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lobekit.reference.ccipca import Ccipca, inverse_root, level, project, times
from lobekit.reference.formats import Format, Values
from lobekit.reference.stage import Field, State

LEAST_WHITENED = 1 / 8  # of a levelled variance; less means that its gain can go no higher


@dataclass(frozen=True)
class Reducer(Ccipca):
    """d to k, on an orthonormal basis of the space that CCIPCA's vectors span.

    Those vectors keep turning within that space wherever variances are close, and a learner fed
    from them would have to chase them. The basis only ever moves at right angles to itself.
    """

    kind = "reducer"

    @property
    def warm_up(self) -> int:
        return 8 * self.components + 40

    def fields(self, f: Format) -> list[Field]:
        return [("basis", f.real, (self.components, self.inputs)), *super().fields(f)]

    def respond(self, f: Format, state: State, x: Values) -> Values:
        return project(f, state["basis"], x, self.headroom(f))

    def maintain(self, f: Format, state: State, i: int, w: Values) -> None:
        """Oja's subspace rule on vector i. A step of 1/2 is also Newton's for orthonormality."""
        super().maintain(f, state, i, w)
        basis, missed = f.wide(state["basis"]), f.wide(state["vectors"][i])
        shares = project(f, basis, missed)
        for row, share in zip(basis, shares, strict=True):
            missed = missed + times(f, row, -share)
        if basis[i].any():
            state["basis"] = basis + times(f, missed, f.shift(shares, -1)[:, None])
        else:
            state["basis"][i] = missed

    def adopt(self, f: Format, state: State, vectors: Values, variances: Values, n: int) -> None:
        super().adopt(f, state, vectors, variances, n)
        state["basis"] = state["vectors"]

    def matrix(self, f: Format, state: State) -> NDArray[np.float64]:
        return self.as_matrix(f, state["basis"])


@dataclass(frozen=True)
class CcipcaWhitener(Ccipca):
    """The paper's whitening, section 2.3: each projection over its standard deviation."""

    kind = "ccipca_whitener"

    @property
    def warm_up(self) -> int:
        return 20 * self.components + 40

    def fields(self, f: Format) -> list[Field]:
        return [*super().fields(f), ("scales", f.real, (self.components,))]

    def respond(self, f: Format, state: State, x: Values) -> Values:
        pairs = zip(super().respond(f, state, x), state["gains"], strict=False)
        return f.mul(np.array([level(f, y, gain) for y, gain in pairs]), state["scales"])

    def maintain(self, f: Format, state: State, i: int, w: Values) -> None:
        super().maintain(f, state, i, w)
        self._rescale(f, state, i)

    def adopt(self, f: Format, state: State, vectors: Values, variances: Values, n: int) -> None:
        super().adopt(f, state, vectors, variances, n)
        for i in np.flatnonzero(state["variances"][: self.components]):
            self._rescale(f, state, int(i))

    def _rescale(self, f: Format, state: State, i: int) -> None:
        variance = max(f.wide(state["variances"][i]), f.signal(LEAST_WHITENED))
        state["scales"][i] = inverse_root(f, variance)

    def unit(self, f: Format, input_unit: float) -> float:
        return f.signal_unit

    def matrix(self, f: Format, state: State) -> NDArray[np.float64]:
        gains = state["gains"][: self.components].astype(np.float64)
        gains = 2**gains / f.signal_unit if f.fixed else gains
        return (state["scales"] * gains)[:, None] * super().matrix(f, state)
