"""Decodes pictures, clips and their sound as a standard player does. `check` and `run` share this code."""

from affectrig.io.media.pictures import load_picture
from affectrig.io.media.probing import Media, probe

__all__ = ["Media", "load_picture", "probe"]
