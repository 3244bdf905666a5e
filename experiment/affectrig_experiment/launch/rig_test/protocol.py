"""The study that a rig test runs: a sweep of the codes, flashes for a photodiode, and beeps for a microphone."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from affectrig.config.rig_file import Rig
from affectrig.io.tables import write_table
from affectrig.study import Study
from affectrig_experiment.presentation.clips.writing import SOUND_RATE, write_video
from affectrig_hardware.outputs.triggers import spacing

REPEATS = 12
BEEP_AT_SECONDS = 0.2
SWEEP = "sweep"
_CODES_IN_A_BLOCK = 85


def write_test_study(folder: Path, rig: Rig, sweep: bool) -> Study:
    folder.mkdir(parents=True)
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
    if any(device.microphone for device in devices):
        time = np.arange(round(0.7 * SOUND_RATE)) / SOUND_RATE - BEEP_AT_SECONDS
        # Low enough for an amplifier that samples at 1000 Hz.
        beep = 0.5 * np.cos(2 * np.pi * 310 * time) * ((time >= 0) & (time < 0.1))
        write_video(folder / "beep.mp4", ((n / 10, np.zeros((48, 64, 3), np.uint8)) for n in range(7)), 10, beep)
        blocks.append(_repeated(folder, "beep.mp4", [dark, "stimulus"]))
    seated = " Someone should sit in the chair, facing the screen." * any(device.is_camera for device in devices)
    flashing = " The screen will flash: keep your eyes closed." * any(device.photodiode for device in devices)
    words = {"welcome": f"Rig test.{seated}{flashing}", "simulated": "rig test"}
    settings = {"format": 1, "name": "Rig test", "words": words, "blocks": blocks}
    (folder / "study.yaml").write_text(json.dumps(settings, indent=1))
    return Study(folder)


def _repeated(folder: Path, file: str, steps: list[Any]) -> dict[str, Any]:
    name = Path(file).stem
    write_table(folder / f"{name}.csv", [{"file": file, "id": number} for number in range(1, REPEATS + 1)])
    return {"name": name, "manifest": f"{name}.csv", "order": "listed", "trial": steps}
