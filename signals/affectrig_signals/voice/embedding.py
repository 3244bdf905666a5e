"""Describes speech by the mean output of the fourth block of Whisper's encoder (Radford et al., 2023).

The encoder is small enough to run in NumPy. Nothing is transcribed.
"""

from functools import cache
from pathlib import Path

import numpy as np
from safetensors import safe_open
from scipy import signal, special

from affectrig.data.recording import Samples
from affectrig.io.formats.sound import SOUND_RATE
from affectrig_signals.weights import WHISPER_FILE

BLOCKS, HEADS = 4, 8
LONGEST_PIECE_SECONDS = 30
"""The encoder takes no more at once."""
_WINDOW, _HOP, _MEL_BANDS = 400, 160, 80
Tensors = dict[str, Samples]


def embed(sound: Samples, weights: Path) -> dict[str, float]:
    """Return the embedding as `whisper_1` to `whisper_512`. `weights` is the folder of weights."""
    pieces = np.array_split(sound, -(-len(sound) // (LONGEST_PIECE_SECONDS * SOUND_RATE)))
    states = np.vstack([_encode(_log_mel_spectrogram(piece), _encoder_tensors(weights)) for piece in pieces])
    return {f"whisper_{number}": value for number, value in enumerate(states.mean(axis=0).tolist(), 1)}


@cache
def _encoder_tensors(weights: Path) -> Tensors:
    prefix = "model.encoder."
    with safe_open(weights / WHISPER_FILE, "numpy") as file:
        names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118 (it is no dict)
        return {name.removeprefix(prefix): file.get_tensor(name) for name in names}


def _log_mel_spectrogram(sound: Samples) -> Samples:
    """Return frames × bands, scaled as Whisper expects."""
    padded = np.pad(sound, _WINDOW // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW)[::_HOP][:-1]
    power = np.abs(np.fft.rfft(frames * signal.get_window("hann", _WINDOW))) ** 2
    levels = np.log10(np.maximum(power @ _mel_filters().T, 1e-10))
    return np.asarray((np.maximum(levels, levels.max() - 8) + 4) / 4, np.float32)


@cache
def _mel_filters() -> Samples:
    """Triangles of equal area on Slaney's mel scale, which is linear below 1 kHz and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SOUND_RATE / 2 / 1000) / step, _MEL_BANDS + 2)
    edges, frequencies = (
        np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15))),
        np.fft.rfftfreq(_WINDOW, 1 / SOUND_RATE),
    )
    triangles = [np.interp(frequencies, edges[band : band + 3], (0, 1, 0)) for band in range(_MEL_BANDS)]
    return np.asarray(np.array(triangles) * (2 / (edges[2:] - edges[:-2]))[:, None])


def _encode(spectrogram: Samples, tensors: Tensors) -> Samples:
    """Return the hidden states after BLOCKS blocks, as frames of 20 ms × 512."""

    def linear(values: Samples, name: str) -> Samples:
        weight = tensors[f"{name}.weight"]
        return np.asarray(values @ weight.reshape(len(weight), -1).T + tensors.get(f"{name}.bias", 0))

    def convolve(values: Samples, name: str, stride: int) -> Samples:
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(values, ((1, 1), (0, 0))), 3, axis=0)[::stride]
        return _gelu(linear(windows.reshape(len(windows), -1), name))

    def normalise(values: Samples, name: str) -> Samples:
        scaled = (values - values.mean(axis=1, keepdims=True)) / np.sqrt(values.var(axis=1, keepdims=True) + 1e-5)
        return np.asarray(scaled * tensors[f"{name}.weight"] + tensors[f"{name}.bias"])

    def attend(values: Samples, name: str) -> Samples:
        query, key, value = (
            linear(values, f"{name}.{part}_proj").reshape(len(values), HEADS, -1).swapaxes(0, 1) for part in "qkv"
        )
        attention = special.softmax(query @ key.swapaxes(1, 2) / query.shape[2] ** 0.5, axis=2)
        return linear((attention @ value).swapaxes(0, 1).reshape(values.shape), f"{name}.out_proj")

    states = convolve(convolve(spectrogram, "conv1", 1), "conv2", 2)
    states = states + tensors["embed_positions.weight"][: len(states)]
    for block in (f"layers.{number}" for number in range(BLOCKS)):
        states = states + attend(normalise(states, f"{block}.self_attn_layer_norm"), f"{block}.self_attn")
        hidden = _gelu(linear(normalise(states, f"{block}.final_layer_norm"), f"{block}.fc1"))
        states = states + linear(hidden, f"{block}.fc2")
    return states


def _gelu(values: Samples) -> Samples:
    return np.asarray(values * special.ndtr(values))
