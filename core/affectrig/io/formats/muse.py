"""The CSV files of muse-lsl: a table like any other, whose electrodes are known to be in microvolts."""

import re
from dataclasses import replace

from affectrig.data.recording import Contents
from affectrig.io.formats.delimited import read_delimited
from affectrig.io.formats.text import TextFile

_COLUMNS = {"timestamps", "tp9", "af7", "af8", "tp10"}
_LIMITS = (-999.5, 999.5)


def is_muse(file: TextFile) -> bool:
    return any(set(re.split(r'\s*[,;|\t"]\s*', line.strip().lower())) >= _COLUMNS for _, line in file.lines(0, 10))


def read_muse(file: TextFile, rate: float | None) -> Contents:
    contents = read_delimited(file, rate)
    channels = [
        channel if channel.kind == "trigger" else replace(channel, unit="uV", limits=_LIMITS)
        for channel in contents[0].channels
    ]
    return replace(contents, streams=[replace(contents[0], channels=channels)])
