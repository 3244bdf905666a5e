"""Writes the file that an assistant double-clicks to start a session."""

import shlex
import sys
from pathlib import Path


def write_launcher(folder: Path) -> Path:
    """Write this system's launcher into a study. It names this Python, and finds the study by its own place."""
    if sys.platform == "win32":
        path = folder / "start-session.cmd"
        python = sys.executable.replace("%", "%%")
        # The code page makes cmd.exe read a path such as C:\Users\Zoë as UTF-8.
        lines = ["@echo off", "chcp 65001 >nul", f'"{python}" -m affectrig_cli start "%~dp0."', "pause"]
    else:
        path = folder / ("start-session.command" if sys.platform == "darwin" else "start-session.sh")
        start = f'{shlex.quote(sys.executable)} -m affectrig_cli start "$(dirname "$0")"'
        lines = ["#!/bin/sh", start, "printf 'Press Enter to close. '", "read -r _"]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    path.chmod(0o755)
    return path
