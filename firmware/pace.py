"""The highest sample rate at which the streaming application loses nothing."""

from dataclasses import dataclass

_FRAME_BYTES = 10  # two delimiters, the header and the CRC
_ESCAPES = 1 + 2 / 256
_BITS_IN_A_BYTE = 10  # with the start and stop bits
_CRC_CYCLES = 64  # for each byte


@dataclass(frozen=True)
class Pace:
    """Each sample is stepped, and one in every `window` is sent. Steps are in cycles."""

    clock_hz: float
    baud: int
    output_bytes: int
    window: int = 1
    mean_step: float = 0
    worst_step: float = 0

    @property
    def line_seconds(self) -> float:
        crc = self.output_bytes * _CRC_CYCLES / self.clock_hz
        return crc + (self.output_bytes * _ESCAPES + _FRAME_BYTES) * _BITS_IN_A_BYTE / self.baud

    @property
    def highest_rate(self) -> float:
        """A sensor holds its sample until the next, so one step may take up to two periods."""
        mean = self.mean_step / self.clock_hz + self.line_seconds / self.window
        worst = self.worst_step / self.clock_hz + self.line_seconds
        return min(1 / mean, 2 / worst)

    def check(self, rate: float, board: str) -> None:
        if rate <= self.highest_rate:
            return
        mean, worst = (1000 * step / self.clock_hz for step in (self.mean_step, self.worst_step))
        raise ValueError(
            f"{board} cannot keep up with {rate:g} Hz, only with about {self.highest_rate:.0f} Hz: "
            f"a sample takes {1000 * self.line_seconds:.2g} ms to send at {self.baud} baud, and "
            f"an estimated {mean:.2g} ms to step ({worst:.2g} ms at worst). Use a higher --baud, "
            "a faster board, fewer channels or a lower rate"
        )
