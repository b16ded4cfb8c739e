from pathlib import Path

import harness
import pytest

SOURCES = Path(__file__).parent / "fixtures"
# As `swift build -c release --static-swift-stdlib` links.
STATIC = ["-O", "-g", "-static-stdlib", "-Xlinker", "--gc-sections"]
# The fixture's methods ignore `self`, and a hook cannot reach the clones that would go without it.
STATIC += ["-Xllvm", "-sil-disable-pass=function-signature-opts"]


@pytest.fixture(scope="session")
def app():
    """An unoptimised program that exports nothing."""
    return harness.swift_program("App", SOURCES / "App.swift")


@pytest.fixture(scope="session")
def static_app():
    return harness.swift_program("App", SOURCES / "App.swift", *STATIC)


@pytest.fixture(scope="session")
def fix(app):
    return harness.swift_library("Fix", SOURCES / "Fix.swift", "-I", app.parent)


@pytest.fixture
def loud(fix):
    """The words of a `talon run` with one hook, up to the program."""
    return ["run", "--patch", fix, "--replace", "Fix.Loud", "--"]


@pytest.fixture(autouse=True)
def leaves_no_temporary_file(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("temporary files")
    monkeypatch.setenv("TMPDIR", str(folder))
    yield
    assert [file for file in folder.iterdir() if file.name.startswith("talon")] == []
