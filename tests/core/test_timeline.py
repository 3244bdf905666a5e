import numpy as np
import pytest

from affectrig.data.clock_offsets import synchronize
from affectrig.data.timeline import regularize

NONE = np.zeros(0, np.intp)


def jittered(true, seconds=0.002):
    return true + np.random.default_rng(1).normal(0, seconds, len(true))


def test_a_rate_1200_ppm_off_stays_within_one_sample_for_an_hour():
    true = 1000 + np.arange(500 * 3600) / 500.6
    times, segments = regularize(jittered(true), 500, NONE)
    assert len(segments) == 1 and np.abs(times - true).max() < 0.5 / 500


@pytest.mark.parametrize(("rate", "lost"), [(4, 120), (4, 1), (128, 3), (128, 400), (1000, 20), (1000, 499)])
def test_a_gap_that_pyxdf_would_smear_stays_a_gap(rate, lost):
    index = np.r_[0 : 100 * rate, 100 * rate + lost : 300 * rate]
    times, segments = regularize(jittered(index / rate, 0.001), rate, NONE)
    assert [segment.start for segment in segments] == [0, 100 * rate]
    assert np.abs(times - index / rate).max() < 0.001


def test_a_source_that_stalls_and_catches_up_has_no_gap():
    true = np.arange(60_000) / 1000
    stamps = np.where((true > 20) & (true < 23), 23, true)
    times, segments = regularize(jittered(stamps, 0.0002), 1000, NONE)
    assert len(segments) == 1 and np.abs(times - true).max() < 0.001


def test_chunks_stamped_on_arrival_have_no_gaps():
    true = np.arange(64_000) / 1000
    lateness = np.repeat(np.random.default_rng(2).exponential(0.003, 2000), 32)
    times, segments = regularize(true + lateness, 1000, NONE)
    assert len(segments) == 1 and np.ptp(times - true) < 0.001


@pytest.mark.parametrize("reset", [-5000.0, -2.0, 0.0, 3.0, 5000.0])
@pytest.mark.parametrize("bad", [None, 0, 12, -1])
def test_clock_resets_and_one_bad_offset_move_no_sample(reset, bad):
    true, measured = np.arange(0, 200, 0.01), np.arange(0.5, 200, 5)

    def source_clock(time):
        return time * (1 + 50e-6) + 777 + reset * (time > 101.234)

    noise = np.random.default_rng(3).normal(0, 5e-5, len(measured))
    offsets = np.c_[source_clock(measured), measured - source_clock(measured) + noise, measured * 100]
    if bad is not None:
        offsets[bad, 1] += 1e6
    assert synchronize(source_clock(true), offsets) == pytest.approx(true, abs=0.0005)
