"""Converts decoded video frames to upright RGB pixels, rotating and mirroring them as the file asks."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter
from numpy.typing import NDArray

from affectrig.io.media.colours import colour_table, is_untagged_hd
from affectrig.io.media.filters import Filter, FilterChain, frame_layout
from affectrig.io.media.orientation import Orientation

_LOOKUP_THREADS = 4


class FrameConverter:
    """Converts the frames of one video.

    Parameters
    ----------
    orientation
        How the video is to be turned and mirrored.
    guess_bt709
        Whether untagged HD video is read as BT.709, as players do, or as BT.601, as webcams write it.
    """

    def __init__(self, orientation: Orientation | None = None, guess_bt709: bool = True):
        self.orientation = orientation or Orientation()
        self._guess_bt709 = guess_bt709
        self._reformatter = VideoReformatter()
        self._chain: FilterChain | None = None
        self._set_up_for: tuple[Any, ...] = ()

    def pixels(self, frame: av.VideoFrame, width: int, height: int, pixel_format: str = "bgra") -> NDArray[np.uint8]:
        """Return an array of rows × columns × channels. `width` and `height` are those of the upright picture."""
        matrix = Colorspace.ITU709 if self._guess_bt709 and is_untagged_hd(frame) else None
        if (wanted := (frame_layout(frame), width, height)) != self._set_up_for:
            self._chain, self._set_up_for = self._make_chain(frame, width, height), wanted
        if self._chain:
            (frame,) = self._chain.process(frame)
        converted = self._reformatter.reformat(frame, width, height, pixel_format, matrix, threads=1)
        pixels: NDArray[np.uint8] = np.asarray(converted.to_ndarray(), np.uint8)
        # A vertical flip only makes the rows run backwards in memory, which OpenGL cannot read.
        return np.ascontiguousarray(pixels) if pixels.strides[0] < 0 else pixels

    def _make_chain(self, frame: av.VideoFrame, width: int, height: int) -> FilterChain | None:
        """Set up the filters for rotation and colour mapping. Return None if the video needs neither."""
        filters: list[Filter] = list(self.orientation.filters)
        table = colour_table(frame.color_trc, frame.color_primaries)
        if table is None:
            return FilterChain(frame, filters) if filters else None
        with TemporaryDirectory() as folder:
            table_path = Path(folder, "colours.cube")  # lut3d takes its table only from a file
            table_path.write_text(table, encoding="ascii")
            # The lookup costs most, so it is done at the smaller of the two sizes.
            filters += [
                ("scale", {"w": f"min(iw,{width})", "h": f"min(ih,{height})", "flags": "bilinear"}),
                ("format", {"pix_fmts": "gbrp16le"}),
                ("lut3d", {"file": str(table_path)}),
            ]
            return FilterChain(frame, filters, _LOOKUP_THREADS)
