"""The message for a system library that cannot be loaded."""

import sys

import pytest

from affectrig.libraries import missing_library


@pytest.mark.parametrize(
    "error",
    [
        FileNotFoundError(r"Could not find module 'C:\lightgbm\bin\lib_lightgbm.dll' (or one of its dependencies)."),
        ImportError("DLL load failed while importing cv2: The specified module could not be found."),
        RuntimeError("liblsl library 'lsl.dll' found but could not be loaded - possible platform mismatch."),
        OSError("libgomp.so.1: cannot open shared object file: No such file or directory"),
    ],
)
def test_a_missing_library_is_told_with_what_to_install(error, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert "Visual C++ runtime" in str(missing_library(error)) and not missing_library(OSError("No space left"))
