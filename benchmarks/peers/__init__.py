"""Steps that benchmarks/cortex_m.py compares with CMSIS-DSP: each module here lists its CASES."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from numpy.typing import NDArray
from recordings import eeg

from lobekit.codegen.render import Renderer, environment

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Case:
    """One learner in one format on one core. The odd sizes are those that suit no kernel."""

    dtype: str
    core: str
    sizes: Sequence[int] = (4, 7, 8, 16, 19, 32)

    name: ClassVar[str]
    passes: ClassVar[int] = 1  # over the recording, before the timed steps
    kernels: ClassVar[Sequence[str]] = ()  # the peer takes each from NAME.j2 in this folder

    def __str__(self) -> str:
        return f"{self.name} {self.dtype}, {self.core.upper()}"

    def model(self) -> Any:
        """A blank estimator."""
        raise NotImplementedError

    def samples(self, k: int) -> NDArray:
        return eeg(k)

    def peer_source(self, renderer: Renderer) -> str:
        """The peer's lk.c: by default lobekit's own, with `kernels` replaced."""
        own = renderer.kernel
        renderer.context["kernel"] = lambda name: (
            template(name) if name in self.kernels else own(name)
        )
        return renderer.sources()["lk.c"]

    def peer_outputs(self, model: Any, outputs: NDArray) -> NDArray:
        """What the peer wrote, on the scale of lobekit's outputs."""
        return outputs


def template(name: str) -> Any:
    return environment("lk").from_string((FOLDER / f"{name}.j2").read_text())
