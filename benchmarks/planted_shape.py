"""Whether the models find a sigmoid and a step that were planted in 12 people × 5 clips, from import to report."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from affectrig_analysis import score
from tests.lab import planted
from tests.lab.studies import table

STEM = "dynamics-imported-valence-emg"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        study = planted.imported_study(Path(folder), models=["linear", "forest", "lstm"])
        truth = pd.concat(planted.add_person(study, person, [150, 160, 170, 180, 190]) for person in range(12))
        errors = score(study).models.query("metric == 'mse'").pivot(index="held_out", columns="model", values="value")
        print("MSE against the linear model's (target: at most 0.5)")
        print(errors[["forest", "lstm"]].div(errors["linear"], axis=0).round(2))
        ranked = table(study, f"figures/{STEM}-shap-importance")["feature"].tolist()
        shap, windows = table(study, f"tables/{STEM}-shap").merge(truth), table(study, f"tables/{STEM}-windows")
        print("first by SHAP:", ranked[:3])
        for name, values in (("the features", windows[ranked[:2]]), ("the noise-free drives", shap[["c", "z"]])):
            pairs = zip(ranked, planted.shapes(*values.to_numpy().T), strict=False)
            print(f"r with the shapes of {name}:", [f"{np.corrcoef(shap[f], shape)[0, 1]:.3f}" for f, shape in pairs])
