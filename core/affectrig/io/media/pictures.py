"""Loads still and animated pictures, upright and in sRGB."""

from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps

from affectrig.io.media.errors import UnsupportedMedia

LIMIT_PIXELS = 80_000_000
_MODE_OF_COLOUR_SPACE = {"RGB": "RGB", "GRAY": "L", "CMYK": "CMYK"}
_STANDARD_PROFILE = "sRGB IEC61966-2.1"
_BMP_RLE4 = 2
_TIFF_WHITE_IS_ZERO = 0
_SAVE_AS_PNG = "Save it as an 8-bit PNG, with the contrast that participants should see."


def load_picture(path: Path, draft: int) -> Image.Image:
    """Load a picture upright, in sRGB with alpha. A JPEG may be decoded smaller, down to `draft` pixels a side."""
    with open_picture(path) as picture:
        picture.draft(None, (draft, draft))
        return displayed(picture)


def open_picture(path: Path) -> Image.Image:
    """Read a picture's header, and refuse a picture that is too large to decode."""
    picture = Image.open(path)
    if picture.width * picture.height > LIMIT_PIXELS:
        picture.close()
        raise UnsupportedMedia(f"it is over the limit of {LIMIT_PIXELS // 10**6} megapixels", "Save a smaller copy.")
    if picture.format == "BMP" and picture.info.get("compression") == _BMP_RLE4:  # Pillow scrambles most of these
        picture.close()
        raise UnsupportedMedia("it is a BMP with RLE4 compression", "Save it as a PNG.")
    return picture


def displayed(picture: Image.Image) -> Image.Image:
    """Return the current frame of an open picture, upright and in sRGB with alpha."""
    upright = ImageOps.exif_transpose(picture)
    if upright.mode == "F" or upright.mode.startswith("I"):
        upright = _eight_bit_grey(upright, _white_level(picture))
        # Pillow inverts such a TIFF only up to 8 bits.
        if getattr(picture, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation) == _TIFF_WHITE_IS_ZERO:
            upright = ImageOps.invert(upright)
    profile = _colour_profile(picture.info.get("icc_profile"), upright.mode)
    if profile is None:
        return upright.convert("RGBA")
    colours = upright.convert("RGBA") if upright.has_transparency_data else upright
    mode = _MODE_OF_COLOUR_SPACE[profile.profile.xcolor_space.strip()]
    try:
        transform = ImageCms.buildTransform(profile, ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError as error:
        raise UnsupportedMedia("its colour profile cannot be applied", "Save it again in sRGB.") from error
    converted = transform.apply(colours.convert(mode)).convert("RGBA")
    if upright.has_transparency_data:
        converted.putalpha(colours.getchannel("A"))
    return converted


def _white_level(picture: Image.Image) -> int:
    if picture.mode == "F":
        return 1
    if picture.mode == "I":
        raise UnsupportedMedia("its pixels are signed or 32-bit integers, which have no agreed white", _SAVE_AS_PNG)
    tiff_tags = getattr(picture, "tag_v2", {})
    bits = tiff_tags.get(ExifTags.Base.BitsPerSample, (16,))[0]
    return int(2**bits - 1)


def _eight_bit_grey(picture: Image.Image, white: int) -> Image.Image:
    """Scale deep greyscale to 8 bits.

    Pillow's conversion would make 16-bit grey white, and floating-point grey black.
    """
    levels = np.asarray(picture, np.float32) / white
    # Resizing and filtering overshoot a little, which viewers clip.
    if not (levels.min() >= -0.1 and levels.max() <= 1.1):
        cause = f"its pixels run from {levels.min():g} to {levels.max():g}, where black is 0 and white is 1"
        raise UnsupportedMedia(cause, _SAVE_AS_PNG)
    return Image.fromarray(levels * 255 + 0.5).convert("L")


def _colour_profile(embedded: bytes | None, mode: str) -> ImageCms.ImageCmsProfile | None:
    """Return the profile to convert from, or None. As in viewers, an unreadable or mismatched profile is ignored."""
    if not embedded:
        return None
    try:
        profile = ImageCms.ImageCmsProfile(BytesIO(embedded))
    except OSError:
        return None
    colour_space = {"1": "GRAY", "L": "GRAY", "LA": "GRAY", "CMYK": "CMYK", "LAB": None}.get(mode, "RGB")
    if profile.profile.xcolor_space.strip() != colour_space:
        return None
    return None if profile.profile.profile_description == _STANDARD_PROFILE else profile
