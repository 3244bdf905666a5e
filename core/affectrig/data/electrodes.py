"""EEG electrode names: their standard spelling, their place, and whether they are on the scalp."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from affectrig.data.channels import Channel, Kind

_SITE = re.compile(
    r"(?:eeg[ ._-]*)?(fp|af|ft|fc|tp|cp|po|[ftcpoi])(\d+|z)(?:[ _-]+(?:ref|avg?|le|[am][12]))?\.*", re.IGNORECASE
)
_FRONTAL = re.compile(r"(fp|af|ft|fc|f)(\d+|z)", re.IGNORECASE)
_OLD_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}
_OTHER_SENSORS: dict[str, Kind] = {
    r"[vhlr]?[ _-]?eog.*|[vh]eo[glru]?": "eog",
    r"e[ck]g[ _-]?\w{0,3}": "ecg",
    r"((left|right) )?aux[ _-]?\w{0,2}|(emg|gsr|eda|erg|resp|plet|temp|aib|ana)[ _-]?\d{0,2}": "other",
}
_EXTERNAL = re.compile(r"exg?[1-8]", re.IGNORECASE)


def standard_name(name: str) -> str:
    """The name in the 10–10 system: 'EEG FP1-Ref' is Fp1, and T3 is T7. Any other name is returned unchanged."""
    if not (match := _SITE.fullmatch(name)):
        return name
    spelled = match[1].upper().replace("FP", "Fp") + match[2].lower()
    return _OLD_NAMES.get(spelled, spelled)


def standard_names(names: Sequence[str]) -> list[str]:
    """Standardize several names. Channels that would get the same standard name keep their original names."""
    standard = [standard_name(name) for name in names]
    uses = Counter(standard)
    return [new if uses[new] == 1 else old for old, new in zip(names, standard, strict=True)]


def is_same_electrode(first: str, second: str) -> bool:
    return standard_name(first).casefold() == standard_name(second).casefold()


def is_site(name: str) -> bool:
    """Whether it names a place in the 10–10 system."""
    return bool((match := _SITE.fullmatch(name)) and (not match[2].isdigit() or 1 <= int(match[2]) <= 10))


def other_sensor(name: str) -> Kind | None:
    """The kind of an EEG amplifier's input whose name shows that it is no EEG, such as VEOG or Right AUX."""
    return next((kind for pattern, kind in _OTHER_SENSORS.items() if re.fullmatch(pattern, name, re.IGNORECASE)), None)


def on_the_scalp(names: Sequence[str]) -> list[bool]:
    """Mark the scalp electrodes. External ones, such as BioSemi's EXG, count only if there are no others."""
    scalp = [not (_EXTERNAL.fullmatch(name) or other_sensor(name)) for name in names]
    return scalp if any(scalp) else [True] * len(names)


def has_biosemi_labels(names: Sequence[str]) -> bool:
    """BioSemi numbers its electrodes A1 to A32, B1 to B32 and so on. Its C3 is not that of the 10–20 system."""
    return {f"A{number}" for number in range(1, 17)} <= set(names)


def frontal_pairs(names: Sequence[str]) -> list[tuple[str, str]]:
    """Return the homologous frontal pairs, such as F3 and F4, with the left electrode first."""
    spelled, pairs = {name.lower(): name for name in names}, []
    for name in () if has_biosemi_labels(names) else names:
        match = _FRONTAL.fullmatch(name)
        is_left = match and match[2].isdigit() and int(match[2]) % 2
        if match and is_left and (right := spelled.get(f"{match[1].lower()}{int(match[2]) + 1}")):
            pairs.append((name, right))
    return pairs


def near_the_eyes(names: Sequence[str]) -> list[bool]:
    """Mark the most anterior row of electrodes, and those at the temples, which pick up horizontal eye movements."""
    if has_biosemi_labels(names):
        return [False] * len(names)
    rows = [match[1].lower() if (match := _FRONTAL.fullmatch(name)) else "" for name in names]
    foremost = {"fp", "af"} & set(rows) or {"f"}
    temples = ("f7", "f8", "f9", "f10")
    return [row in foremost or name.lower() in temples for row, name in zip(rows, names, strict=True)]


def with_standard_names(channels: Sequence[Channel]) -> list[Channel]:
    """An electrode gets one name on reading, so that it is the same in features, measures and exclusions."""
    columns = [column for column, channel in enumerate(channels) if channel.kind == "eeg"]
    renamed = list(channels)
    for column, name in zip(columns, standard_names([channels[column].name for column in columns]), strict=True):
        if name != (channel := channels[column]).name:
            renamed[column] = replace(channel, name=name, label=channel.label or channel.name)
    return renamed
