"""`affectrig weights`: downloads the neural networks' weights."""

from enum import StrEnum
from typing import Annotated

import typer

from affectrig_cli.common import say


class Network(StrEnum):
    FACE = "face"
    POSE = "pose"
    VOICE = "voice"


def weights(
    networks: Annotated[
        list[Network] | None, typer.Argument(case_sensitive=False, show_default="face pose", help="Which to download.")
    ] = None,
) -> None:
    """Download the weights for the face (4 MB), the body's pose (9 MB) or the voice's embedding (290 MB)."""
    from affectrig_signals.weights import download_weights

    for network in dict.fromkeys(networks or [Network.FACE, Network.POSE]):
        say(f"The {network} weights are in {download_weights(network.value)}, and their hashes are right.")
