"""Opening a page in Chromium."""

import shutil

import pytest


@pytest.fixture
def browse():
    api = pytest.importorskip("playwright.sync_api", reason="needs `pixi run -e browser test`")
    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "install Chromium"
    problems = []
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)

        def visit(path, width=1200, scheme="light"):
            page = browser.new_page(
                viewport={"width": width, "height": 800}, color_scheme=scheme, offline=True
            )
            page.on("console", lambda message: problems.append(message.text))
            page.on("pageerror", problems.append)
            page.on("request", lambda sent: sent.url == path.as_uri() or problems.append(sent.url))
            page.goto(path.as_uri())
            return page

        yield visit
        browser.close()
    assert problems == []
