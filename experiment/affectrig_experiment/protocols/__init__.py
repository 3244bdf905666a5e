"""The ready protocols, and new study folders made from them."""

import shutil
from pathlib import Path

from affectrig.config.stimulus_sets.manifests import template_folder
from affectrig.errors import UserError, suggest
from affectrig.io.files import require_empty
from affectrig.io.tables import write_table
from affectrig.people.roster import COLUMNS, OPTIONAL_COLUMNS
from affectrig_experiment.languages.wording import SHIPPED

PROTOCOLS = {
    "pictures-and-clips": ("pictures.csv", "clips.csv"),
    "films-with-recall": ("practice.csv", "films.csv"),
    "ratings-only": ("clips.csv",),
    "emotion-regulation": ("regulation.csv", "mood.csv"),
    "annotation": ("annotation.csv",),
    "imported": (),
}


def init_study(folder: Path, protocol: str) -> None:
    if not protocol:
        raise UserError("which protocol?", f"Add --protocol with one of: {', '.join(PROTOCOLS)}.")
    if (protocol := protocol.lower()) not in PROTOCOLS:
        raise UserError(f"there is no protocol '{protocol}'.", suggest(protocol, PROTOCOLS))
    if (folder / "manifests").is_dir() and not (folder / "study.yaml").exists():
        raise UserError("it has manifests, and init comes before those.", "Move it away, and begin again.", file=folder)
    require_empty(folder)
    for inside in ("manifests", "stimuli") if PROTOCOLS[protocol] else ("",):
        (folder / inside).mkdir(parents=True, exist_ok=True)
    for name in ("study.yaml", "rig.yaml"):
        shutil.copyfile(Path(__file__).parent / protocol / name, folder / name)
    for name in PROTOCOLS[protocol]:
        shutil.copyfile(template_folder() / name, folder / "manifests" / name)
    if PROTOCOLS[protocol]:
        shutil.copytree(SHIPPED, folder / "words", copy_function=shutil.copyfile)
    write_table(folder / "participants.csv", [], COLUMNS + OPTIONAL_COLUMNS * bool(PROTOCOLS[protocol]))
