import pytest

from affectrig import UserError
from affectrig.config.rig_file import Rig
from affectrig.config.rig_keys import load_rig
from affectrig.config.yaml_file import YamlFile
from tests.lab import ROOT
from tests.lab.manual import PAGES, code_blocks
from tests.lab.studies import write

DEVICES = {
    "{kind: eeg, lsl: amp, KEY}": ["size: [640, 480]", "fps: 30", "limits: [5, -5]"],
    "{kind: emg, brainflow: CYTON_BOARD, KEY}": ["clock: arrival"],
    "{kind: fnirs, file: cobi, KEY}": ["clock: lsl", "photodiode: light", "microphone: sound", "reference: Cz"],
    "{webcam: 0, KEY}": ["channels: {1: face}", "unit: uV", "limits: [0, 1]", "photodiode: 1", "kind: emg"],
    "{webcam: face.mp4, KEY}": ["size: [320, 240]", "fps: 10"],
    "{lsl: amp, channels: {1: {kind: eda}}, KEY}": ["unit: uS", "limits: [0, 50]"],
    "{kind: emg, KEY}": ["simulated: cap"],
    "{kind: emg, brainflow: {board: CYTON_BOARD, KEY}}": ["ip_address: 10.0.0.2", "mac_address: a", "ip_port: 1"],
    "{kind: eda, brainflow: {board: EMOTIBIT_BOARD, KEY}}": ["serial_port: COM4"],
}
TRIGGERS = ["box: biosemi", "baud: 9600", "reset: false", "pulse_ms: 10", "mask: 7"]
CASES = [(f"devices:\n  it: {device}", key) for device, keys in DEVICES.items() for key in keys]
CASES += [("triggers:\n  - {lsl: events, KEY}", key) for key in TRIGGERS]


@pytest.mark.parametrize(("text", "key"), CASES)
def test_a_key_that_would_be_ignored_is_refused_with_its_line_but_a_stored_run_still_opens(tmp_path, text, key):
    path = write(tmp_path / "rig.yaml", "format: 1\n" + text.replace("KEY", key))
    with pytest.raises(UserError, match=r"rig\.yaml, line 3: "):
        load_rig(path)
    Rig.model_validate_json(YamlFile(path).load(Rig).model_dump_json())


def test_the_rigs_of_the_manual_and_of_the_ready_protocols_are_accepted(tmp_path):
    shipped = list((ROOT / "experiment").rglob("rig.yaml"))
    examples = [*code_blocks(PAGES["wiring.md"], "yaml"), *code_blocks(PAGES["rig.md"], "yaml")]
    assert shipped and examples
    for path in shipped:
        load_rig(path)
    for text in examples:
        load_rig(write(tmp_path / "rig.yaml", "format: 1\n" + text.replace("format: 1\n", "")))
