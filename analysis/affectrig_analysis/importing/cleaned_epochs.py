"""Imports epochs that came from `Session.epochs`, and that the lab has cleaned in MNE."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from affectrig.errors import UserError
from affectrig.io.files import require_file, write_atomically
from affectrig.people.roster import same_id
from affectrig.phrases import counted
from affectrig.session import Session
from affectrig.study import Study
from affectrig_analysis.features.measures.cleaned_epochs import trial_keys_of
from affectrig_analysis.features.trials import ATTEMPT_KEYS
from affectrig_analysis.importing.options import ImportOptions

EPOCHS_SUFFIXES = ("-epo.fif", "_epo.fif", "-epo.fif.gz", "_epo.fif.gz")
_REMEDY = "Make them with Session.epochs(), and keep their metadata."


def import_epochs_file(study: Study, participant: str, path: Path, options: ImportOptions, number: int) -> list[str]:
    """Store a file's epochs in a participant's session, and return the lines to print."""
    import mne

    require_file(path)
    if options != ImportOptions():
        raise UserError("cleaned epochs take no options.", "Give only the participant and the session.", file=path)
    try:
        epochs = mne.read_epochs(path, verbose="error")
    except Exception as error:  # MNE raises whatever its parser meets
        raise UserError(f"MNE cannot read it as epochs ({error}).", "Save them again.", file=path) from error
    session = study.session(participant, number)
    try:
        at = import_epochs(session, epochs)
    except UserError as error:
        raise UserError(str(error), file=path) from None
    lines = [f"{path.name}: {counted(len(epochs), 'cleaned epoch')} around the {at}, for {session}."]
    if not any(measure.epochs and measure.at == at for measure in study.settings.scoring.measures.values()):
        lines.append("Note: no measure uses them yet. Add 'epochs: cleaned' to those that should.")
    return lines


def import_epochs(session: Session, epochs: Any) -> str:
    """Implements `Session.import_epochs`. Returns the step that the epochs are locked to."""
    import mne

    if not session.exists():
        raise UserError(f"{session} does not exist.", "Check the ID.")
    metadata = getattr(epochs, "metadata", None)
    if metadata is None or not {*ATTEMPT_KEYS, "at", "onset"} <= set(metadata):
        raise UserError("these epochs do not say which trials they are.", _REMEDY)
    if not len(epochs) or "eeg" not in epochs.get_channel_types():
        raise UserError("these epochs hold no EEG.", _REMEDY)
    for participant, number in set(zip(metadata["participant"], metadata["session"], strict=True)):
        if not same_id(str(participant), session.participant) or number != session.number:
            raise UserError(
                f"these are epochs of participant {participant}, session {number}.", "Check whose they are."
            )
    known = {(a.trial.block, a.trial.number, a.number): a for a in session.attempts()}
    keys, at = trial_keys_of(metadata), str(metadata["at"].iloc[0])
    if metadata["at"].nunique() > 1 or len(set(keys)) < len(keys):
        raise UserError("these epochs hold a trial twice, or are locked to several steps.", _REMEDY)
    for key, onset in zip(keys, metadata["onset"], strict=True):
        if key not in known or not known[key].was_due(at) or abs((known[key].onset or onset) - onset) > 0.001:
            raise UserError(f"{session} has no trial {key[1]} of '{key[0]}' at that time.", "Make the epochs again.")
    stored = epochs.copy().load_data().pick("eeg", exclude=())
    # The ID stays out of the file, so that a relabelled session needs no change.
    with mne.use_log_level("error"):
        stored.metadata = metadata[["block", "trial", "attempt"]].reset_index(drop=True)
    with session.locked(), TemporaryDirectory() as scratch:
        stored.save(draft := Path(scratch, "cleaned-epo.fif"), verbose="error")
        if len(list(Path(scratch).iterdir())) > 1:
            raise UserError("these epochs take over 2 GB.", "Resample them, or pick the channels that you measure.")
        with draft.open("rb") as file:
            write_atomically(session.cleaned_epochs_path(at), iter(lambda: file.read(2**20), b""))
    return at
