"""The ready-made protocols, and the creation of a study folder from one."""

import random
import shutil
import wave
from importlib.resources import files
from pathlib import Path

from affectrig.config.stimulus_sets.manifests import template_folder
from affectrig.errors import UserError, suggest
from affectrig.io.files import require_empty
from affectrig.io.tables import write_table
from affectrig.people.roster import COLUMNS, OPTIONAL_COLUMNS
from affectrig_experiment.languages.wording import SHIPPED
from affectrig_experiment.protocols.launcher import write_launcher

PROTOCOLS = {
    "pictures-and-clips": ("pictures.csv", "clips.csv"),
    "films-with-recall": ("practice.csv", "films.csv"),
    "ratings-only": ("clips.csv",),
    "emotion-regulation": ("regulation.csv", "mood.csv"),
    "annotation": ("annotation.csv",),
    "startle": ("startle.csv",),
    "sounds": ("sounds.csv",),
    "priming": ("priming-practice.csv", "priming.csv"),
    "fear-conditioning": ("cues-a.csv", "cues-b.csv"),
    "mood-induction": ("sad.csv", "neutral.csv", "cheerful.csv"),
    "steering": ("pool.csv",),
    "live-steering": ("calibration.csv", "pool.csv"),
    "imported": (),
}
"""Each protocol's name, with the manifests that it starts with."""


def init_study(folder: Path, protocol: str) -> None:
    """Create a study in an empty folder, as a copy of a ready-made protocol."""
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
        # Editors complete the keys from the schema that a file's first line names.
        hint = f"# yaml-language-server: $schema=schemas/{Path(name).stem}.schema.json\n"
        (folder / name).write_bytes(hint.encode() + (Path(__file__).parent / protocol / name).read_bytes())
    shutil.copytree(str(files("affectrig.config") / "schemas"), folder / "schemas", copy_function=shutil.copyfile)
    for name in PROTOCOLS[protocol]:
        shutil.copyfile(template_folder() / name, folder / "manifests" / name)
    if protocol == "startle":
        _write_probe(folder / "stimuli" / "probe.wav")
    if PROTOCOLS[protocol]:
        shutil.copytree(SHIPPED, folder / "words", copy_function=shutil.copyfile)
        write_launcher(folder)
    write_table(folder / "participants.csv", [], COLUMNS + OPTIONAL_COLUMNS if PROTOCOLS[protocol] else COLUMNS)


def _write_probe(path: Path) -> None:
    """Write the usual startle probe: 50 ms of white noise at full scale, with an instant rise."""
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 48_000, 0, "NONE", ""))
        file.writeframes(random.Random(0).randbytes(2 * 2400))
