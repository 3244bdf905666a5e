"""Decides how a video's colours are read, and maps HDR and wide-gamut colours to those of an ordinary screen."""

import math
import threading
from functools import cache

import av

from affectrig.io.media.errors import UnsupportedMedia
from affectrig.io.media.streams import side_data

# The numbers of ITU-T H.273, which FFmpeg uses.
_UNSPECIFIED = 2
_BT709 = 1
_BT2020 = 9
_PQ = 16
_HLG = 18
_WIDE_PRIMARIES = {_BT2020, 11, 12}  # also DCI-P3 and Display P3
_HDR_LEVELS = {_PQ: (0.52, 0.58), _HLG: (0.64, 0.75)}
"""The signal level above which highlights are compressed, and that of HDR reference white (ITU-R BT.2408)."""
_TABLE_LEVEL = 7
"""The lookup table has the square of this number of steps in each of red, green and blue."""
_TABLE_LOCK = threading.Lock()


def is_untagged_hd(frame: av.VideoFrame) -> bool:
    """Whether a frame is HD with no colour space. Players read it as BT.709, while FFmpeg would assume BT.601."""
    return frame.colorspace == _UNSPECIFIED and (frame.width >= 1280 or frame.height > 576)


def require_known_colours(frame: av.VideoFrame) -> None:
    """Refuse Dolby Vision profile 5, which looks green and purple without Dolby's own decoder."""
    if "DOVI_METADATA" in side_data(frame) and frame.color_trc == _UNSPECIFIED:
        raise UnsupportedMedia("its colours are in Dolby Vision only", "Export it again as SDR (Rec. 709).")


def colour_table(transfer: int, primaries: int) -> str | None:
    """Return a .cube lookup table for FFmpeg's `lut3d` filter, or None if these colours need no mapping."""
    is_hdr = transfer in _HDR_LEVELS
    if not is_hdr and primaries not in _WIDE_PRIMARIES:
        return None
    with _TABLE_LOCK:
        return _make_table(
            _BT709 if transfer == _UNSPECIFIED else transfer, _BT2020 if primaries == _UNSPECIFIED else primaries
        )


@cache
def _make_table(transfer: int, primaries: int) -> str:
    """Map a grid of colours once for all clips, since FFmpeg takes seconds to set up a colour mapping."""
    # Like ordinary video, wide-gamut SDR keeps its own transfer curve.
    target = "iec61966-2-1" if transfer in _HDR_LEVELS else transfer
    graph = av.filter.Graph()
    graph.link_nodes(
        graph.add("haldclutsrc", f"level={_TABLE_LEVEL}"),
        graph.add("format", "rgb48le"),
        *(graph.add(name, options) for name, options in _highlight_filters(transfer)),
        graph.add("setparams", f"color_trc={transfer}:color_primaries={primaries}"),
        graph.add("scale", f"out_transfer={target}:out_primaries=bt709:intent=relative_colorimetric"),
        graph.add("format", "rgb48le"),
        graph.add("buffersink"),
    ).configure()
    colours = graph.vpull().to_ndarray().reshape(-1, 3) / 65535
    rows = (f"{red:.5f} {green:.5f} {blue:.5f}\n" for red, green, blue in colours.tolist())
    return f"LUT_3D_SIZE {_TABLE_LEVEL**2}\n" + "".join(rows)


def _highlight_filters(transfer: int) -> list[tuple[str, str]]:
    """Return the filters that compress HDR highlights to below reference white.

    FFmpeg's colorimetric mapping clips at that white, and its perceptual mapping darkens the whole picture. `tonemap`
    scales red, green and blue alike, which keeps the hue: a curve for each channel would turn orange into yellow.
    """
    if transfer not in _HDR_LEVELS:
        return []
    knee, white = _HDR_LEVELS[transfer]
    return [
        ("format", "gbrpf32le"),
        ("exposure", f"{-math.log2(white)}"),  # tonemap takes white to be 1
        ("tonemap", f"mobius:param={knee / white}:peak={1 / white}:desat=0"),
        ("exposure", f"{math.log2(white)}"),
        ("format", "rgb48le"),
    ]
