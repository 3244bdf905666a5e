"""Creates a small study with drawn stimuli, for trying affectrig with no hardware and no downloads."""

import shutil
from pathlib import Path

from affectrig.io.files import require_empty
from affectrig.io.tables import write_table
from affectrig.study import Study
from affectrig_experiment.simulation.demo.drawing import landscape, write_clip

PICTURES_OF_EACH_LABEL = 2
CLIP_SECONDS = 4
FULL_LENGTH = "full-length.yaml"
"""The study file of the simulated cohort. Simulation opens no window, so its stimuli need not exist."""
_FILMS = {"anger": "negative", "sadness": "negative", "neutral": "neutral", "calm": "positive", "comedy": "positive"}


def make_demo_study(folder: Path) -> Study:
    """Write the demo's study files, stimuli and manifests into an empty folder."""
    require_empty(folder)
    (folder / "stimuli").mkdir(parents=True)
    for name in ("study.yaml", "rig.yaml", FULL_LENGTH):
        shutil.copyfile(Path(__file__).parent / name, folder / name)
    pictures, clips = [], []
    for weather, label in (("sun", "positive"), ("rain", "negative")):
        for number in range(1, PICTURES_OF_EACH_LABEL + 1):
            landscape(weather == "sun", number, 0.0).save(folder / "stimuli" / f"{weather}_{number}.png")
            pictures.append({"file": f"../stimuli/{weather}_{number}.png", "label": label})
        write_clip(folder / "stimuli" / f"{weather}_film.mp4", weather == "sun", CLIP_SECONDS)
        clips.append({"file": f"../stimuli/{weather}_film.mp4", "label": label})
    write_table(folder / "manifests" / "pictures.csv", pictures)
    write_table(folder / "manifests" / "films.csv", clips)
    gallery = [{"file": f"picture_{n:02}.png", "label": ("negative", "positive")[n % 2]} for n in range(1, 21)]
    write_table(folder / "manifests" / "full-pictures.csv", gallery)
    films = [{"file": f"{name}.mp4", "label": label, "planned_seconds": 60} for name, label in _FILMS.items()]
    write_table(folder / "manifests" / "full-films.csv", films)
    return Study(folder)
