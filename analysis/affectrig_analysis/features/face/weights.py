"""The face networks' files: where they are, and the one command that downloads them."""

import os
from pathlib import Path

from affectrig.errors import UserError
from affectrig.io.files import sha256

_MEDIAPIPE = "https://raw.githubusercontent.com/google-ai-edge/mediapipe/85c0cdc7d70653888903c88df45962b764296342"
_FACE_API = "https://raw.githubusercontent.com/justadudewhohacks/face-api.js/a86f011d72124e5fb93e59d5c4ab98f699dd5c9c"
LANDMARKER, CANONICAL = "face_landmarker.task", "canonical_face_model.obj"
EXPRESSION, EXPRESSION_INDEX = "face_expression_model-shard1", "face_expression_model-weights_manifest.json"
FILES = {
    LANDMARKER: (
        "https://storage.googleapis.com/mediapipe-models/face_landmarker/face_landmarker/float16/1",
        "64184e229b263107bc2b804c6625db1341ff2bb731874b0bcc2fe6544e0bc9ff",
    ),
    CANONICAL: (
        f"{_MEDIAPIPE}/mediapipe/modules/face_geometry/data",
        "8bac80443397e113f41a8b565ea72c59390bc031d9defab289dba7bc0c54e618",
    ),
    EXPRESSION: (f"{_FACE_API}/weights", "9a9840f2cf1f4c7eab95f197512569345c00d2426754d4608b92af30e0300f3d"),
    EXPRESSION_INDEX: (f"{_FACE_API}/weights", "960cbe959fe0328965dd18662d839f197df6e27607da4f726cd0c826e47fc936"),
}
REMEDY = "Run 'affectrig face-weights' once, or set AFFECTRIG_MODELS to a folder that has them."


def weights_folder() -> Path:
    from platformdirs import user_data_path

    return Path(os.environ.get("AFFECTRIG_MODELS") or user_data_path("affectrig") / "models").absolute()


def weights_fault() -> str:
    """Why faces cannot be tracked here, or ''."""
    folder = weights_folder()
    for name, (_, expected) in FILES.items():
        if not (folder / name).is_file():
            return "the face networks' weights are not on this machine"
        if sha256(folder / name) != expected:
            return f"the face weights' file {name} is not the one that affectrig was tested with"
    return ""


def require_weights() -> Path:
    if fault := weights_fault():
        raise UserError(f"{fault}.", REMEDY)
    return weights_folder()


def download_weights() -> Path:
    """Each file comes from its maker, and is kept only if its hash is right."""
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
