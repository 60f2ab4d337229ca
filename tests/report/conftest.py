import shutil

import pytest

FLAGS = (
    "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync "
    "--use-angle=swiftshader --enable-unsafe-swiftshader"
)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS.split())


@pytest.fixture
def visit(browser):
    """Open a page from disk. The test fails if the page throws, or asks for anything that is not on disk."""
    pages, errors = [], []

    def open_page(folder, fragment="", size=(640, 520), script="", **options):
        options = {"reduced_motion": "reduce", "offline": True} | options
        page = browser.new_page(viewport={"width": size[0], "height": size[1]}, **options)
        pages.append(page)
        page.requested = []
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.add_init_script(script)
        page.goto((folder / "index.html").as_uri() + fragment)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert errors == []
    assert {url.partition(":")[0] for page in pages for url in page.requested} <= {"file", "data"}
