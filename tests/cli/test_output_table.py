import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile

from tests.lab.studies import affectrig, write


def test_an_earlier_table_is_kept_only_if_a_lab_has_added_a_column(tmp_path):
    wavfile.write(silence := tmp_path / "silence.wav", 16000, np.zeros(16000, np.int16))
    output = tmp_path / "voice.csv"
    for _ in range(2):
        assert "is kept" not in affectrig("voice", silence, "-o", output)
    for name, kept in (("mood, as coded", "voice-earlier.csv"), ("", "voice-earlier-2.csv")):
        pd.read_csv(output).assign(**{name: "calm"}).to_csv(output, index=False)
        coded = output.read_bytes()
        assert f"such as '{name}'. It is kept as {kept}" in affectrig("voice", silence, "-o", output)
        assert (tmp_path / kept).read_bytes() == coded and b"calm" not in output.read_bytes()
    assert len(list(tmp_path.glob("*.csv"))) == 3


@pytest.mark.parametrize("command", ["face", "face-audit", "pose", "voice"])
def test_another_kind_of_table_is_refused_before_the_work_begins(tmp_path, command):
    roster = write(tmp_path / "participants.csv", "participant,slot\n01,1")
    assert "is not overwritten" in affectrig(command, tmp_path / "missing.mp4", "-o", roster, fails=True)
    assert pd.read_csv(roster).shape == (1, 2)
