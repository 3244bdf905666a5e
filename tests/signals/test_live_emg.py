import numpy as np
import pytest

from affectrig.data.channels import Channel
from affectrig_signals.causal.emg import EmgTransform


@pytest.mark.parametrize(("stated_hz", "true_hz"), [(50, 60), (60, 50), (50, 50)])
def test_hum_does_not_hide_a_muscle_whichever_mains_frequency_the_rig_states(stated_hz, true_hz):
    times, muscle = np.arange(10_000) / 1000, np.random.default_rng(0).normal(0, 3, 10_000)
    hum = 20 * np.sin(2 * np.pi * true_hz * times) + 5 * np.sin(6 * np.pi * true_hz * times)

    def log_amplitude(gain):
        transform = EmgTransform([Channel("corrugator", "emg", "uV")], 1000, stated_hz)
        return np.nanmean(transform.process(times, (gain * muscle + hum)[:, None])[1][:, 0])

    assert log_amplitude(2) - log_amplitude(1) == pytest.approx(np.log(2), abs=0.02)
