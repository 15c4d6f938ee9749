"""Chromium for the tests, and what every page must pass in it."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, NAMES)), None)
QUIET = "background-networking component-update sync quic"
PHONE, DESK = {"width": 360, "height": 740}, {"width": 1280, "height": 800}
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture(scope="module", name="browser")
def chromium():
    if not CHROMIUM:
        pytest.skip("needs Chromium on PATH")
    flags = ["--no-first-run", *(f"--disable-{feature}" for feature in QUIET.split())]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


def barriers(page):
    """Sideways scrolling and axe-core's serious findings: on a dark phone, and at a light desk."""
    found = []
    for scheme, size in (("dark", PHONE), ("light", DESK)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(size)
        where = f"{page.url}, {scheme}, {size['width']} px"
        if (over := page.evaluate(OVERFLOW)) > 0:
            found.append(f"{where}: {over} px too wide")
        found += [
            f"{where}: {violation['id']}: {violation['nodes'][0]['html'][:200]}"
            for violation in Axe().run(page).response["violations"]
            if violation["impact"] in ("serious", "critical")
        ]
    return found
