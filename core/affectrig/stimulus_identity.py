"""Tells whether two rows of a manifest are the same stimulus."""

from collections.abc import Mapping

from affectrig.plan import Stimulus


def stimulus_identity(stimulus: Stimulus, hashes: Mapping[str, str]) -> str:
    """Return a text that is equal for stimuli with the same content, whatever their ids.

    Parameters
    ----------
    stimulus
        A stimulus of a session's plan.
    hashes
        That session's `stimulus_hashes`.

    Returns
    -------
    str
        The file's hash. A simulated session whose files were missing has only the path, and an imported session only
        the id. An imported stimulus with no name gives an empty text, and is not known to equal any other.
    """
    if digest := hashes.get(stimulus.key):
        return f"hash:{digest}"
    if stimulus.file:
        return f"file:{stimulus.file}"
    return f"id:{stimulus.id}" if stimulus.id else ""
