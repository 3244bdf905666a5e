"""A real Chromium, with no window."""

import shutil
from contextlib import contextmanager

import pytest

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")


@contextmanager
def browser_page(size=(1920, 1080)):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": size[0], "height": size[1]})
        page.set_default_timeout(60_000)
        yield page
        browser.close()
