"""A package that depends on this one by a git URL."""

import json
import shutil

import pytest
from harness import ROOT, talon, tool


@pytest.fixture(scope="module")
def dependent(tmp_path_factory):
    # A repository of the files as they are now, whether or not they are committed.
    origin = tmp_path_factory.mktemp("origin") / "talon"
    shutil.copytree(ROOT, origin, ignore=shutil.ignore_patterns(".git", "build", ".build"))
    git = ["git", "-C", origin, "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], ["commit", "--message", "Test"], ["tag", "0.1.0"]):
        tool(*git, *words)

    package = tmp_path_factory.mktemp("a dependent")
    (package / "Sources/hello").mkdir(parents=True)
    shutil.copy(ROOT / "examples/hello/InSwift.swift", package / "Sources/hello/main.swift")
    # Without these, a release build inlines every call of the example and Talon refuses the hook.
    flags = json.dumps(talon("flags", "hello").stdout.split())
    (package / "Package.swift").write_text(f"""// swift-tools-version: 6.0
        import PackageDescription
        let package = Package(
            name: "hello",
            platforms: [.macOS(.v13)],
            dependencies: [.package(url: "{origin.as_uri()}", from: "0.1.0")],
            targets: [.executableTarget(
                name: "hello", dependencies: [.product(name: "Talon", package: "talon")],
                swiftSettings: [.unsafeFlags({flags}, .when(configuration: .release))])])""")
    return package


@pytest.mark.parametrize(
    "options", [["debug"], ["release"], ["release", "--static-swift-stdlib"]], ids=["debug", "release", "static"]
)
def test_the_main_job_runs(dependent, options):
    build = tool("swift", "build", "--disable-dependency-cache", "-c", *options, cwd=dependent, timeout=1200)
    assert "warning:" not in build.stdout + build.stderr
    program = dependent / ".build" / options[0] / "hello"
    assert tool(program).stdout == "before\nhello\nafter\nhello\n"
    assert ("libswiftCore" in tool("readelf", "--dynamic", program).stdout) == ("--static-swift-stdlib" not in options)
