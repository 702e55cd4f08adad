"""What the tests in Chromium share."""

import pytest

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)
PHONE = 360


def names_on(page):
    expect(page.locator("#a")).to_be_enabled()
    return page.locator("article bdi").all_inner_texts()


def fits(page, width):
    return page.evaluate("document.documentElement.scrollWidth") <= width


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
