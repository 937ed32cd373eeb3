"""The spectrum and the peaks that describe components agree with SciPy's."""

import numpy as np
import pytest
from scipy import signal

from lobekit import picking
from lobekit.summary import spectrum


@pytest.mark.parametrize("rows", [1, 2, 7, 1023, 1024, 5001])
def test_the_spectrum_is_welchs(rows):
    data = np.random.default_rng(rows).normal(3, size=(rows, 3))
    expected = signal.welch(data, 250, nperseg=min(rows, 1024), axis=0)
    for ours, theirs in zip(spectrum(data, 250), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-12)


def test_clear_peaks_are_the_prominent_ones():
    for steps in np.random.default_rng(0).normal(0, 0.05, size=(20, 500)):
        curve = np.cumsum(steps)
        peaks = signal.find_peaks(curve, height=0, prominence=picking.PROMINENCE)[0]
        assert list(picking._clear_peaks(curve, 50)) == list(peaks[peaks >= 50])
