"""The further feature sets. Each module's `features` takes one channel's cleaned signal during a stimulus."""

from importlib import import_module

from affectrig.data.recording import Samples


def features_by(name: str, values: Samples, rate: float) -> dict[str, float]:
    return dict(import_module(f"{__name__}.{name}").features(values, rate))
