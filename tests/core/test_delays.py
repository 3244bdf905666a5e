from affectrig.config.rig_file import Rig
from affectrig.store.delays import known_delays, save_delays
from affectrig.store.stored import Delay


def test_a_devices_own_delay_leaves_the_measured_lag_of_the_sound_in_force(tmp_path):
    rig = Rig(format=1, devices={"emg": {"kind": "emg", "lsl": "amplifier", "delay_ms": 12}})
    save_delays(tmp_path / "rig.yaml", rig, {"emg": Delay(ms=20, source="photodiode", sound_ms=35)})
    assert known_delays(tmp_path / "rig.yaml", rig) == {"emg": Delay(ms=12, source="rig.yaml", sound_ms=35)}
