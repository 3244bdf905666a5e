"""The recordings that identify a person. Each kind has its own consent, and can be withdrawn alone."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from affectrig.io.suffixes import CLIP_SUFFIXES, SOUND_SUFFIXES
from affectrig.people.roster import Consent, Participant


@dataclass(frozen=True)
class Identifying:
    name: str
    """The option that names it in `withdraw` and `export`."""
    title: str
    consent: Consent
    suffixes: Collection[str]

    @property
    def receipt(self) -> str:
        """The action under which its withdrawal stands in log.csv."""
        return f"{self.name} withdrawn"

    def includes(self, path: Path) -> bool:
        return path.suffix.lower() in self.suffixes

    def files_in(self, folder: Path) -> list[Path]:
        """List these recordings below a folder. An imported one is represented by its import's whole folder."""
        files = filter(self.includes, sorted(folder.rglob("*")))
        return list(dict.fromkeys(path.parents[1] if path.parent.name == "files" else path for path in files))


VIDEO = Identifying("video", "face video", "face", CLIP_SUFFIXES)
VOICE = Identifying("voice", "voice recording", "voice", SOUND_SUFFIXES)
IDENTIFYING = (VIDEO, VOICE)
PARTIAL_RECEIPTS = tuple(kind.receipt for kind in IDENTIFYING)


def unconsented_recordings(person: Participant | None, folder: Path) -> list[str]:
    """Return a note for each kind of recording in a session's folder that its participant has not agreed to."""
    return [
        f"Note: the roster does not say whether {person.id} has agreed to {kind.title}. Fill in consent_{kind.consent}."
        if person.consent_is_unknown(kind.consent)
        else f"Note: {person.id} has not agreed to {kind.title}, and has some: see "
        f"'participants withdraw --{kind.name}'."
        for kind in IDENTIFYING
        if person and not person.agrees_to(kind.consent) and kind.files_in(folder)
    ]
