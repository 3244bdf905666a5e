"""Finds, verifies and downloads the files that hold the neural networks' weights."""

import os
from functools import cache
from pathlib import Path
from typing import Literal

from affectrig.errors import UserError
from affectrig.io.files import sha256

Network = Literal["face", "pose", "voice"]
LANDMARKER_FILE = "face_landmarker.task"
CANONICAL_FACE_FILE = "canonical_face_model.obj"
EXPRESSION_WEIGHTS_FILE = "face_expression_model-shard1"
EXPRESSION_INDEX_FILE = "face_expression_model-weights_manifest.json"
POSE_DETECTOR_FILE = "pose_detection.tflite"
POSE_LANDMARKER_FILE = "pose_landmark_full.tflite"
WHISPER_FILE = "whisper-base.safetensors"

_MEDIAPIPE = "https://raw.githubusercontent.com/google-ai-edge/mediapipe/85c0cdc7d70653888903c88df45962b764296342"
_FACE_API = "https://raw.githubusercontent.com/justadudewhohacks/face-api.js/a86f011d72124e5fb93e59d5c4ab98f699dd5c9c"
_BLAZEPOSE = "https://cdn.jsdelivr.net/npm/@mediapipe/pose@0.5.1675469404"
FILES: dict[Network, dict[str, tuple[str, str]]] = {
    "face": {
        LANDMARKER_FILE: (
            f"https://storage.googleapis.com/mediapipe-models/face_landmarker/face_landmarker/float16/1/{LANDMARKER_FILE}",
            "64184e229b263107bc2b804c6625db1341ff2bb731874b0bcc2fe6544e0bc9ff",
        ),
        CANONICAL_FACE_FILE: (
            f"{_MEDIAPIPE}/mediapipe/modules/face_geometry/data/{CANONICAL_FACE_FILE}",
            "8bac80443397e113f41a8b565ea72c59390bc031d9defab289dba7bc0c54e618",
        ),
        EXPRESSION_WEIGHTS_FILE: (
            f"{_FACE_API}/weights/{EXPRESSION_WEIGHTS_FILE}",
            "9a9840f2cf1f4c7eab95f197512569345c00d2426754d4608b92af30e0300f3d",
        ),
        EXPRESSION_INDEX_FILE: (
            f"{_FACE_API}/weights/{EXPRESSION_INDEX_FILE}",
            "960cbe959fe0328965dd18662d839f197df6e27607da4f726cd0c826e47fc936",
        ),
    },
    "pose": {
        POSE_DETECTOR_FILE: (
            f"{_BLAZEPOSE}/pose_solution_packed_assets.data",
            "a63c614bef30d35947f13be361820b1e4e3bec9cfeebf4d11216a18373108e85",
        ),
        POSE_LANDMARKER_FILE: (
            f"{_BLAZEPOSE}/{POSE_LANDMARKER_FILE}",
            "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f",
        ),
    },
    "voice": {
        WHISPER_FILE: (
            "https://huggingface.co/openai/whisper-base/resolve/e37978b90ca9030d5170a5c07aadb050351a65bb/model.safetensors",
            "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
        ),
    },
}
"""The address and the SHA-256 of each file."""


def weights_folder() -> Path:
    """The folder that AFFECTRIG_MODELS names, or else one in the user's data folder."""
    from platformdirs import user_data_path

    return Path(os.environ.get("AFFECTRIG_MODELS") or user_data_path("affectrig") / "models").absolute()


def weights_remedy(network: Network) -> str:
    return f"Run 'affectrig weights {network}' once, or set AFFECTRIG_MODELS to a folder that has them."


def weights_fault(network: Network) -> str | None:
    """The reason why this network cannot run on this machine, or None if all its files are present and intact."""
    for name, (_, expected) in FILES[network].items():
        if not (path := weights_folder() / name).is_file():
            return f"the {network} networks' weights are not on this machine"
        if _digest(path, path.stat().st_mtime_ns) != expected:
            return f"the {network} weights' file {name} is not the one that affectrig was tested with"
    return None


@cache
def _digest(path: Path, changed_at: int) -> str:
    return sha256(path)


def require_weights(network: Network) -> Path:
    """Returns the folder of weights, or raises a UserError if one of this network's files is missing or damaged."""
    if fault := weights_fault(network):
        raise UserError(f"{fault}.", weights_remedy(network))
    return weights_folder()


def download_weights(network: Network) -> Path:
    """Downloads each file from its publisher, keeps it only if its hash is right, and returns the folder."""
    import pooch

    pooch.get_logger().setLevel("ERROR")
    folder = weights_folder()
    for name, (address, expected) in FILES[network].items():
        try:
            pooch.retrieve(address, f"sha256:{expected}", name, folder)
        except (OSError, ValueError) as error:
            cause = "it is not the expected file" if isinstance(error, ValueError) else type(error).__name__
            remedy = f"On another machine, get {address}, and save it as {folder / name}."
            raise UserError(f"{name} could not be downloaded ({cause}).", remedy) from None
    return folder
