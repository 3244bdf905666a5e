"""Finds, verifies and downloads the files that hold the face networks' weights."""

import os
from pathlib import Path

from affectrig.errors import UserError
from affectrig.io.files import sha256
from affectrig_signals.face import CANONICAL_FACE_FILE, EXPRESSION_INDEX_FILE, EXPRESSION_WEIGHTS_FILE, LANDMARKER_FILE

_MEDIAPIPE = "https://raw.githubusercontent.com/google-ai-edge/mediapipe/85c0cdc7d70653888903c88df45962b764296342"
_FACE_API = "https://raw.githubusercontent.com/justadudewhohacks/face-api.js/a86f011d72124e5fb93e59d5c4ab98f699dd5c9c"
FILES = {
    LANDMARKER_FILE: (
        "https://storage.googleapis.com/mediapipe-models/face_landmarker/face_landmarker/float16/1",
        "64184e229b263107bc2b804c6625db1341ff2bb731874b0bcc2fe6544e0bc9ff",
    ),
    CANONICAL_FACE_FILE: (
        f"{_MEDIAPIPE}/mediapipe/modules/face_geometry/data",
        "8bac80443397e113f41a8b565ea72c59390bc031d9defab289dba7bc0c54e618",
    ),
    EXPRESSION_WEIGHTS_FILE: (
        f"{_FACE_API}/weights",
        "9a9840f2cf1f4c7eab95f197512569345c00d2426754d4608b92af30e0300f3d",
    ),
    EXPRESSION_INDEX_FILE: (f"{_FACE_API}/weights", "960cbe959fe0328965dd18662d839f197df6e27607da4f726cd0c826e47fc936"),
}
"""The address of each file's folder, and the file's SHA-256."""
WEIGHTS_REMEDY = "Run 'affectrig face-weights' once, or set AFFECTRIG_MODELS to a folder that has them."


def weights_folder() -> Path:
    """The folder that AFFECTRIG_MODELS names, or else one in the user's data folder."""
    from platformdirs import user_data_path

    return Path(os.environ.get("AFFECTRIG_MODELS") or user_data_path("affectrig") / "models").absolute()


def weights_fault() -> str | None:
    """The reason why faces cannot be tracked on this machine, or None if all files are present and intact."""
    folder = weights_folder()
    for name, (_, expected) in FILES.items():
        if not (folder / name).is_file():
            return "the face networks' weights are not on this machine"
        if sha256(folder / name) != expected:
            return f"the face weights' file {name} is not the one that affectrig was tested with"
    return None


def require_weights() -> Path:
    """Returns the folder of weights, or raises a UserError if a file is missing or damaged."""
    if fault := weights_fault():
        raise UserError(f"{fault}.", WEIGHTS_REMEDY)
    return weights_folder()


def download_weights() -> Path:
    """Downloads each file from its publisher, keeps it only if its hash is right, and returns the folder."""
    import pooch

    pooch.get_logger().setLevel("ERROR")
    folder = weights_folder()
    for name, (source, expected) in FILES.items():
        try:
            pooch.retrieve(f"{source}/{name}", f"sha256:{expected}", name, folder)
        except (OSError, ValueError) as error:
            cause = "it is not the expected file" if isinstance(error, ValueError) else type(error).__name__
            remedy = f"On another machine, get {source}/{name}, and put it in {folder}."
            raise UserError(f"{name} could not be downloaded ({cause}).", remedy) from None
    return folder
