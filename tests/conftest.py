import os
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.corpora import small_multi30k, small_overrides
from tests.support.endpoint import endpoint_server
from tests.support.running import run

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and os.environ.get("CI"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_HOME", str(tmp_path_factory.mktemp("prefect")))
        for name in ("PREFECT_API_URL", "PREFECT_API_KEY", "PREFECT_PROFILE", "CAMT_STORE", "OPENAI_API_KEY"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("CAMT_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not folder.is_dir():
        pytest.skip(f"the real corpora and photos are not in {folder}; set CAMT_TEST_DATA")
    return folder


@pytest.fixture
def endpoint():
    with endpoint_server() as server:
        yield server


@pytest.fixture(scope="session")
def built(data, tmp_path_factory):
    """A small real corpus, taken through every stage. Tests that change anything take `copy`."""
    folder = tmp_path_factory.mktemp("built")
    small_multi30k(data, folder / "corpus")
    with endpoint_server() as server:
        summary = run(small_overrides(folder / "corpus", server.url), folder / "store")
    return folder, summary


@pytest.fixture
def copy(built, tmp_path, endpoint):
    """The built corpus and store in another place, with a function that runs the recipe there."""
    shutil.copytree(built[0], tmp_path, dirs_exist_ok=True)
    overrides = small_overrides(tmp_path / "corpus", endpoint.url)
    return lambda changes=None, **options: run(overrides | (changes or {}), tmp_path / "store", **options)


@pytest.fixture
def ask(copy):
    """Runs the questions stage with these of its settings, for a model with no stored reply and with no filter."""

    def until_questions(**settings):
        settings = {"model": "another", "min_sbert": None, "min_clip": None, "checks": False} | settings
        return copy({f"questions.{name}": value for name, value in settings.items()}, until="questions")

    return until_questions


@pytest.fixture
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """It may load files and loopback pages only. Its scripts' errors gather in `errors`."""
    with browser.new_page(viewport={"width": 1280, "height": 900}) as opened:
        opened.route(re.compile(r"^https?://(?!127\.0\.0\.1[:/])"), lambda route: route.abort())
        opened.errors = []
        opened.on("pageerror", lambda error: opened.errors.append(error))
        yield opened
