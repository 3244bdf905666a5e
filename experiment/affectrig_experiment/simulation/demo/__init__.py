"""Creates a small study with drawn stimuli, for trying affectrig with no hardware and no downloads."""

import shutil
from pathlib import Path

from affectrig.io.files import require_empty
from affectrig.io.tables import write_table
from affectrig.study import Study
from affectrig_experiment.simulation.demo.drawing import landscape, write_clip

PICTURES_OF_EACH_LABEL, CLIPS_OF_EACH_LABEL = 6, 3
CLIP_SECONDS = 15


def make_demo_study(folder: Path) -> Study:
    """Write the demo's study files, stimuli and manifests into an empty folder."""
    require_empty(folder)
    (folder / "stimuli").mkdir(parents=True)
    for name in ("study.yaml", "rig.yaml"):
        shutil.copyfile(Path(__file__).parent / name, folder / name)
    pictures, clips = [], []
    for weather, label in (("sun", "positive"), ("rain", "negative")):
        for number in range(1, PICTURES_OF_EACH_LABEL + 1):
            landscape(weather == "sun", number).save(folder / "stimuli" / f"{weather}_{number}.png")
            pictures.append({"file": f"../stimuli/{weather}_{number}.png", "label": label})
        for number in range(1, CLIPS_OF_EACH_LABEL + 1):
            write_clip(folder / "stimuli" / f"{weather}_film_{number}.mp4", weather == "sun", number, CLIP_SECONDS)
            clips.append({"file": f"../stimuli/{weather}_film_{number}.mp4", "label": label})
    write_table(folder / "manifests" / "pictures.csv", pictures)
    write_table(folder / "manifests" / "films.csv", clips)
    return Study(folder)
