"""Reads a session's XDF file with pyxdf, which shares no code with our own reader."""

import pyxdf


def streams_by_name(path, **options):
    return {stream["info"]["name"][0]: stream for stream in pyxdf.load_xdf(path, **options)[0]}
