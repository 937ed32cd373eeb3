import numpy as np
import pytest

from lobekit.io import survey as module
from lobekit.io.source import Column, array_reader


def bursts(seconds, rate, rng, size=12):
    packet, place = np.divmod(np.rint(seconds * rate).astype(int), size)
    late = rng.exponential(0.008, packet.max() + 1)[packet]
    return np.maximum.accumulate((packet + 1) * size / rate + late) + place * 2e-5


STAMPS = {
    "exact": lambda t, rate, rng: t,
    "milliseconds": lambda t, rate, rng: t.round(3),
    "jitter": lambda t, rate, rng: t + rng.normal(0, 1 / rate, len(t)),
    "coarse timer": lambda t, rate, rng: np.ceil(t * 64) / 64,
    "bursts": bursts,
    "whole seconds": lambda t, rate, rng: np.floor(t + 0.3),
}


def survey(**clocks):
    """The rate, the rows that were put back, and the pauses."""
    columns = [np.random.default_rng(0).normal(size=len(next(iter(clocks.values()))))]
    source = module.survey(
        list(map(Column, ["x", *clocks])), array_reader([*columns, *clocks.values()])
    )
    rows = np.concatenate([block[:, 0] for block, _ in source.blocks([0])])
    return source.row_rate, np.flatnonzero(np.isnan(rows)).tolist(), source.pauses


@pytest.mark.parametrize("rate", [100, 250, 256, 960])
@pytest.mark.parametrize("kind", STAMPS)
def test_the_rate_holds_through_rough_stamps_and_pauses(kind, rate):
    n = np.arange(24 * rate)
    n += 60 * rate * (n >= 6 * rate) + 12 * rate * (n >= 18 * rate)
    found, lost, pauses = survey(
        time=1.7e9 + STAMPS[kind](n / rate, rate, np.random.default_rng(1))
    )
    assert (found, lost) == (rate, [])
    assert [pause.sample for pause in pauses] == [6 * rate, 18 * rate]
    resolution = 1 if kind == "whole seconds" else 0.05
    assert [pause.seconds for pause in pauses] == pytest.approx([60, 12], abs=resolution)


@pytest.mark.parametrize("rate", [237.3, 249, 101])
def test_an_unusual_rate_is_kept(rate):
    time = 1.7e9 + bursts(np.arange(30_000) / rate, rate, np.random.default_rng(1))
    assert survey(time=time)[0] == pytest.approx(rate, abs=0.03)


@pytest.mark.parametrize("kind", ["exact", "milliseconds", "jitter", "bursts"])
def test_rows_are_put_back_only_where_index_and_time_agree(kind):
    def time(n):
        return 1.7e9 + STAMPS[kind](n / 250, 250, np.random.default_rng(1))

    whole = np.arange(5000)
    cut = np.delete(whole, lost := list(range(2400, 2424)))
    assert survey(time=time(cut), index=cut % 256) == (250, lost, [])
    assert survey(time=time(whole)[:-24], index=cut % 256) == (250, [], [])
    assert survey(time=time(cut), index=whole[:-24] % 256)[:2] == (250, [])


def test_a_late_or_garbled_stamp_loses_nothing():
    time, index = np.arange(3000) / 100, np.arange(3000) % 256
    time[700:705], time[1500], index[2000] = time[705], 9999, 7
    assert survey(time=time) == (100, [], [])
    assert survey(index=index) == (None, [], [])


def test_a_counter_that_restarts_is_a_pause():
    index = np.r_[np.arange(700), np.arange(700)] % 256
    assert survey(index=index) == (None, [], [(700, None)])


def test_a_long_clock_is_followed_in_parts(monkeypatch):
    monkeypatch.setattr(module, "_SPAN", 500)
    n = np.delete(np.arange(4000), lost := [500, 1001, 1002, 3100])
    assert survey(time=n / 200 + 30 * (n >= 2003)) == (200, lost, [(2003, 30)])


def test_many_pauses_among_whole_second_stamps():
    n = np.arange(200 * 52)
    rate, lost, pauses = survey(time=1.7e9 + (n + n // 2080 * 8 * 52) // 52)
    assert (rate, lost, pauses) == (52, [], [(2080 * i, 8) for i in range(1, 5)])
