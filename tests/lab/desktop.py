"""One PC's desktop: a window manager, and the console in a real browser window beside the participant's."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager

from tests.lab import wait_until
from tests.lab.browser import OFFLINE

SIZE = (2600, 700)
BROWSER = ["--window-position=1800,0", "--window-size=790,690"]


@contextmanager
def window_manager(screen):
    from Xlib import X, display

    environment = os.environ | {"DISPLAY": screen.display}
    process = subprocess.Popen(["openbox"], env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    connection = display.Display(screen.display)
    try:
        announcement = connection.intern_atom("_NET_SUPPORTING_WM_CHECK")
        wait_until(lambda: connection.screen().root.get_full_property(announcement, X.AnyPropertyType))
        yield
    finally:
        connection.close()
        process.kill()
        process.wait()


@contextmanager
def other_window(screen):
    """Another program's window, which takes the keyboard."""
    from Xlib import X, display

    connection = display.Display(screen.display)
    try:
        window = connection.screen().root.create_window(0, 0, 100, 100, 0, X.CopyFromParent)
        window.map()
        wait_until(lambda: window.get_attributes().map_state == X.IsViewable)
        window.set_input_focus(X.RevertToParent, X.CurrentTime)
        connection.sync()
        yield
    finally:
        connection.close()


class ConsoleWindow:
    """The operator's console, read through Playwright but clicked with the desktop's real pointer."""

    def __init__(self, page, screen):
        self.page, self._screen = page, screen

    def shows(self, text):
        self.page.get_by_text(text).first.wait_for()

    def click(self, selector, times=1):
        box = self.page.locator(selector).bounding_box()
        left, top = self.page.evaluate("[screenX, screenY + outerHeight - innerHeight]")
        place = round(left + box["x"] + box["width"] / 2), round(top + box["y"] + box["height"] / 2)
        self._screen.xdotool("mousemove", *place, "click", "--repeat", times, "--delay", 120, 1)

    def press(self, order):
        self.page.locator(f'[data-order="{order}"]:enabled').wait_for()
        self.click(f'[data-order="{order}"]')

    def confirm(self, order):
        self.page.locator(f'[data-order="{order}"].asking').wait_for()
        time.sleep(0.7)
        self.click(f'[data-order="{order}"]')


@contextmanager
def console_window(screen, address):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        context = playwright.chromium.launch_persistent_context(
            screen.folder / "browser",
            executable_path=shutil.which("chromium"),
            headless=False,
            no_viewport=True,
            args=[*OFFLINE, *BROWSER, f"--app={address}"],
            env=os.environ | {"DISPLAY": screen.display},
        )
        page = context.pages[0] if context.pages else context.wait_for_event("page")
        page.set_default_timeout(60_000)
        yield ConsoleWindow(page, screen)
        context.close()
