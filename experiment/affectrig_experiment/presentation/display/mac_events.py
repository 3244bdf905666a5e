"""Corrects the order of pyglet's key events under macOS."""

import sys
from typing import Any


def correct_mac_events(handle: Any) -> None:
    """There, a key's text comes before its press. Elsewhere it follows, and text with no press is auto-repeat."""
    if sys.platform != "darwin":
        return
    dispatch_one, dispatch_all = handle.dispatch_event, handle.dispatch_events
    waiting: list[tuple[Any, ...]] = []

    def release_text() -> None:
        while waiting:
            dispatch_one(*waiting.pop())

    def dispatch_event(name: str, *arguments: Any) -> None:
        if name == "on_key_press":
            dispatch_one(name, *arguments)
        release_text()
        if name in ("on_text", "on_text_motion"):
            waiting.append((name, *arguments))
        elif name != "on_key_press":
            dispatch_one(name, *arguments)

    def dispatch_events() -> None:
        dispatch_all()
        release_text()
        handle.dispatch_pending_events()

    handle.dispatch_event, handle.dispatch_events = dispatch_event, dispatch_events
