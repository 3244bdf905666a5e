"""Optional EEG feature sets. Each module has a function `features` of one channel's cleaned signal and its rate."""

from importlib import import_module

from affectrig.data.recording import Samples


def extract_features(name: str, values: Samples, rate: float) -> dict[str, float]:
    """Computes the feature set of this name. Only its own module, and that one's libraries, are imported."""
    return dict(import_module(f"{__name__}.{name}").features(values, rate))
