"""Pictures load as a viewer shows them."""

import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from affectrig.errors import UserError
from affectrig.io.media.pictures import load_picture
from affectrig.io.media.probing import probe
from tests.lab import FAULTS, needs_faults
from tests.lab.stimuli import quadrants

PICTURES = FAULTS / "pictures" / "study"
PRINT_PROFILE = Path("/usr/share/color/icc/ghostscript/default_cmyk.icc")
# By EXIF orientation: how a camera stores an upright scene.
STORED = {
    1: lambda scene: scene,
    2: np.fliplr,
    3: lambda scene: np.rot90(scene, 2),
    4: np.flipud,
    5: lambda scene: scene.swapaxes(0, 1),
    6: np.rot90,
    7: lambda scene: np.rot90(scene, 2).swapaxes(0, 1),
    8: lambda scene: np.rot90(scene, -1),
}


def shown(path):
    return np.asarray(load_picture(path, 2000)).astype(int)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_every_exif_orientation_is_shown_upright(tmp_path, suffix):
    for orientation, store in STORED.items():
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        Image.fromarray(store(quadrants())).save(tmp_path / f"p.{suffix}", exif=exif)
        assert np.abs(shown(tmp_path / f"p.{suffix}")[..., :3] - quadrants()).mean() < 6, orientation


@needs_faults
@pytest.mark.parametrize("name", ["adobe.jpg", "p3.jpg", "prophoto.jpg"])
def test_a_colour_profile_is_applied_and_transparency_is_kept(tmp_path, name):
    assert shown(PICTURES / name)[90, 240] == pytest.approx((40, 180, 60, 255), abs=5)
    with Image.open(PICTURES / name) as picture:
        profile = picture.info["icc_profile"]
        picture.quantize().save(tmp_path / "palette.png", icc_profile=profile)
        picture.putalpha(100)
        picture.save(tmp_path / "alpha.png", icc_profile=profile)
    assert shown(tmp_path / "palette.png")[90, 240] == pytest.approx((40, 180, 60, 255), abs=5)
    assert shown(tmp_path / "alpha.png")[90, 240] == pytest.approx((40, 180, 60, 100), abs=5)


@pytest.mark.skipif(not PRINT_PROFILE.is_file(), reason="needs Ghostscript's colour profiles")
def test_cmyk_with_a_profile_has_the_colour_of_its_inks(tmp_path):
    cyan = Image.new("CMYK", (8, 8), (255, 0, 0, 0))
    cyan.save(tmp_path / "p.jpg", icc_profile=PRINT_PROFILE.read_bytes())
    assert shown(tmp_path / "p.jpg")[0, 0] == pytest.approx((0, 174, 239, 255), abs=6)  # SWOP's process cyan


def test_a_profile_that_does_not_fit_is_ignored(tmp_path):
    rgb_profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for profile in (rgb_profile, b"not a profile"):
        Image.new("L", (8, 8), 90).save(tmp_path / "p.png", icc_profile=profile)
        assert shown(tmp_path / "p.png")[0, 0].tolist() == [90, 90, 90, 255]


def test_cmyk_lab_and_deep_grey_keep_their_colours(tmp_path):
    for picture, expected in (
        (Image.new("CMYK", (8, 8), (215, 75, 195, 0)), (40, 180, 60)),
        (Image.new("RGB", (8, 8), (40, 180, 60)).convert("LAB"), (40, 180, 60)),
        (Image.new("F", (8, 8), 0.5), (128, 128, 128)),
        (Image.fromarray(np.full((8, 8), 32_896, ">u2")), (128, 128, 128)),
    ):
        picture.save(tmp_path / "p.tif")
        assert shown(tmp_path / "p.tif")[0, 0] == pytest.approx((*expected, 255), abs=4), picture.mode


def test_a_16_bit_tiff_whose_zero_is_white_is_not_shown_as_a_negative(tmp_path):
    path = tmp_path / "p.tif"
    Image.fromarray(np.full((8, 8), 55 * 257, np.uint16)).save(path)
    black_is_zero, white_is_zero = (struct.pack("<HHII", 262, 3, 1, value) for value in (1, 0))
    path.write_bytes(path.read_bytes().replace(black_is_zero, white_is_zero))
    assert shown(path)[0, 0].tolist() == [200, 200, 200, 255]


def test_a_bmp_that_pillow_would_scramble_is_refused(tmp_path):
    palette, three_pixels = bytes(range(64)), bytes([0, 3, 0x12, 0x30, 0, 1])
    header = struct.pack("<2sIIIIiiHHIIiiII", b"BM", 124, 0, 118, 40, 3, 1, 1, 4, 2, 6, 0, 0, 16, 0)
    (tmp_path / "old.bmp").write_bytes(header + palette + three_pixels)
    with pytest.raises(UserError, match=r"(?s)old\.bmp cannot be shown.*RLE4.*PNG"):
        probe(tmp_path / "old.bmp")


@pytest.mark.parametrize(("mode", "level"), [("F", 200.0), ("F", float("nan")), ("I", 200)])
def test_pixels_with_no_agreed_white_are_refused(tmp_path, mode, level):
    Image.new(mode, (8, 8), level).save(tmp_path / "scan.tif")
    with pytest.raises(UserError, match=r"(?s)scan\.tif cannot be shown.*8-bit PNG"):
        probe(tmp_path / "scan.tif")


def test_a_16_bit_grey_picture_keeps_its_greys(tmp_path):
    Image.fromarray(np.full((8, 8), 32_896, np.uint16)).save(tmp_path / "grey.png")
    assert load_picture(tmp_path / "grey.png", 64).getpixel((0, 0)) == (128, 128, 128, 255)
