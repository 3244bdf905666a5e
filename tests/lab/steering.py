"""Studies for steering: a pool of pictures with norms, and an earlier study from which a model is trained."""

import numpy as np
import pandas as pd

from affectrig_analysis.importing.importer import import_file
from affectrig_analysis.importing.options import ImportOptions
from tests.lab.planted import imported_study
from tests.lab.responder import colour_of, muscle_tone
from tests.lab.stimuli import picture
from tests.lab.studies import write


def write_pool(folder, norms, name="pool"):
    rows = ["file,label,valence"]
    for number, norm in enumerate(norms):
        path = picture(folder / "manifests" / f"{name}{number}.png", colour_of(norm), (160 + number, 120 + len(name)))
        rows.append(f"{path.name},{'negative' if norm < 5 else 'positive'},{norm:g}")
    write(folder / "manifests" / f"{name}.csv", "\n".join(rows))


def earlier_study(folder, people=4, rate=500, muscles=("corrugator", "zygomaticus"), is_rated=True, first_seed=0):
    """Imported EMG of people who each rated 18 pictures, shown for 3 s in every 4. Returns it and the true valences."""
    study, truth = imported_study(folder, baseline=1, answers=["valence"] if is_rated else []), {}
    for person in range(first_seed, first_seed + people):
        rng = np.random.default_rng(person)
        valences = rng.permutation(np.repeat(np.arange(1, 10), 2))
        by_second = np.concatenate([[5] * 4, np.column_stack([[5] * 18, *[valences] * 3]).ravel(), [5] * 2])
        tone = np.repeat(muscle_tone(by_second), rate, axis=0) * rng.uniform(5, 20, 2)
        signal = pd.DataFrame(tone * rng.normal(size=tone.shape), columns=muscles)
        signal.insert(0, "time (s)", np.arange(len(signal)) / rate)
        events = pd.DataFrame({"onset": 5 + 4 * np.arange(18), "duration": 3, "stimulus": [f"s{n}" for n in range(18)]})
        signal.round(4).to_csv(paths := folder / f"p{person}.csv", index=False)
        events.assign(**{"valence": valences} if is_rated else {}).to_csv(folder / "events.csv", index=False)
        import_file(study, f"p{person}", paths, ImportOptions(kind="emg", unit="uV", events=folder / "events.csv"))
        truth[f"p{person}"] = valences
    return study, truth
