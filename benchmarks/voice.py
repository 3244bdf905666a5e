"""Measures how fast one core describes speech, and how well emotions are decoded from it. Needs data and weights."""

import os
import tempfile
import time
from pathlib import Path

import soundfile

from affectrig_analysis import score
from affectrig_analysis.file_tools.voice import measure_files
from tests.lab import DATA, WHISPER
from tests.lab.studies import affectrig, write

if __name__ == "__main__":
    os.environ["AFFECTRIG_MODELS"] = str(WHISPER)
    files = sorted((DATA / "speech-emodb").glob("*.flac"))
    seconds = sum(soundfile.info(path).duration for path in files)
    with tempfile.TemporaryDirectory() as temporary:
        study = Path(temporary) / "study"
        affectrig("init", study, "--protocol", "imported")
        affectrig("import", study, files[0].with_name("{participant:2}{stimulus:3}{label:1}?.flac"), "--as", "voice")
        write(study / "study.yaml", {"format": 1, "imported": True, "scoring": {"features": ["whisper"]}})
        start = time.perf_counter()
        models = score(study).models.query("metric != 'auc'")
        print(f"score: {time.perf_counter() - start:.0f} s")
        print(models.pivot_table("value", ["features", "model", "held_out"], "metric").round(3))
        os.sched_setaffinity(0, {0})
        for embeds in (False, True):
            start = time.perf_counter()
            measure_files(files, embeds, jobs=1)
            print(
                f"{'with' if embeds else 'without'} Whisper: {seconds / (time.perf_counter() - start):.0f} times real "
                "time"
            )
