"""Measures the accuracy of landmarks and verdicts on the London set, and audits a real clip. Needs data and weights."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from affectrig_analysis.file_tools.face import score_files
from affectrig_analysis.file_tools.face_audit import audit_videos
from affectrig_analysis.file_tools.face_training import train_model
from tests.lab import DATA, MODELS, faces

if __name__ == "__main__":
    os.environ["AFFECTRIG_MODELS"] = str(MODELS)
    errors = np.array([faces.corner_errors(person) for person in faces.people()])
    print(f"corners, of the outer-eye distance: mean {errors.mean():.2%}, each {errors.mean(axis=0).round(4)}")
    print(f"within 2%: {np.mean(errors < 0.02):.0%} of corners, {np.mean(errors.mean(axis=1) < 0.02):.0%} of people")
    found = pd.DataFrame(Parallel(-1)(delayed(faces.verdicts)(person) for person in faces.people()))
    print(found.apply(lambda column: column.value_counts(normalize=True)).fillna(0).round(3).T)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        paths = [faces.LONDON / look / f"{person}.jpg" for look in ("neutral", "smiling") for person in faces.people()]
        neutral, smiling = score_files(paths)["valence"].to_numpy().reshape(2, -1)
        print(f"single pictures: the smile is higher in {np.sum(smiling > neutral)} of {len(neutral)}")
        for name, dress in (("bare", lambda picture: picture), ("with sensors", faces.wearing_sensors)):
            marks = faces.marked_frames(folder, faces.people(), dress)
            print(name, pd.Series(train_model("points", [marks], folder / "points.json").held_out).round(2), sep="\n")
    print(audit_videos(sorted((DATA / "stimuli" / "clips").glob("*20s*")), 120, None, []).drop(columns="file").round(3))
