"""Writes the rig test's small study. It sweeps the trigger codes, flashes, beeps and asks for speech."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from affectrig.config.rig_file import Rig
from affectrig.io.tables import write_table
from affectrig.study import Study
from affectrig_experiment.simulation.clips import SOUND_RATE, write_video
from affectrig_hardware.outputs.triggers import spacing

REPEATS = 12
BEEP_AT_SECONDS = 0.2
SWEEP = "sweep"
_CODES_IN_A_BLOCK = 85
SPEAKING_SECONDS = 5


def write_test_study(folder: Path, rig: Rig, sweep: bool) -> Study:
    """Write the test's study, with only the blocks that this rig's ports and sensors can use."""
    folder.mkdir(parents=True, exist_ok=True)
    devices = rig.devices.values()
    blocks: list[dict[str, Any]] = [{"name": "refresh", "trial": [{"stimulus": 2}]}]
    if sweep and (rig.triggers or any(device.driver for device in devices)):
        codes = [code for code in range(1, 256) if all(code & trigger.mask for trigger in rig.triggers)]
        seconds = max(map(spacing, rig.triggers), default=0.0) + 0.025
        for start in range(0, len(codes), _CODES_IN_A_BLOCK):
            steps = [{"blank": {"seconds": seconds, "code": code}} for code in codes[start : start + _CODES_IN_A_BLOCK]]
            blocks.append({"name": f"{SWEEP}{len(blocks)}", "trial": steps})
    dark = {"blank": {"seconds": [0.5, 0.6], "background": "black"}}
    if any(device.photodiode for device in devices):
        Image.new("RGB", (64, 48), "white").save(folder / "flash.png")
        blocks.append(_repeated(folder, "flash.png", [dark, {"stimulus": {"seconds": 0.4, "background": "white"}}]))
    if (has_sensor := any(device.microphone for device in devices)) or not rig.silent:
        time = np.arange(round(0.7 * SOUND_RATE)) / SOUND_RATE - BEEP_AT_SECONDS
        # The pitch is low enough for an amplifier that samples at 1000 Hz.
        beep = 0.5 * np.cos(2 * np.pi * 310 * time) * ((time >= 0) & (time < 0.1))
        write_video(folder / "beep.mp4", ((n / 10, np.zeros((48, 64, 3), np.uint8)) for n in range(7)), 10, beep)
        blocks.append(_repeated(folder, "beep.mp4", [dark, "stimulus"], REPEATS if has_sensor else 1))
    if any(device.is_microphone for device in devices):
        speak = {"name": "speech", "text": "Read this aloud, as a participant would.", "seconds": SPEAKING_SECONDS}
        blocks.append({"name": "speech", "trial": [{"speak": speak}]})
    welcome = "Rig test."
    if any(device.is_camera for device in devices):
        welcome += " Someone should sit in the chair, facing the screen."
    if any(device.photodiode for device in devices):
        welcome += " The screen will flash: keep your eyes closed."
    words = {"welcome": welcome, "simulated": "rig test"}
    settings = {"format": 1, "name": "Rig test", "words": words, "blocks": blocks}
    (folder / "study.yaml").write_text(json.dumps(settings, indent=1))
    return Study(folder)


def _repeated(folder: Path, file: str, steps: list[Any], count: int = REPEATS) -> dict[str, Any]:
    """Write a manifest that lists one file several times, and return a block that shows it."""
    name = Path(file).stem
    write_table(folder / f"{name}.csv", [{"file": file, "id": number} for number in range(1, count + 1)])
    return {"name": name, "manifest": f"{name}.csv", "order": "listed", "trial": steps}
