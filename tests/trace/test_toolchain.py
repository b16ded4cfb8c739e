"""The toolchain's own programs, with every function traced, do what they do untraced."""

import json
import re
from pathlib import Path

import pytest
from harness import FULL_SCALE, TARGET, TOOLCHAIN, stripped, talon, tool

pytestmark = pytest.mark.skipif(TARGET != "native", reason="they are built with this machine's compiler alone")
# Recording every value takes a minute.
MODES = [[], ["--objects"], ["--totals"], ["--args"]] if FULL_SCALE else [[]]
SOURCE = Path(__file__).parent / "Plugin.swift"


def traced_like_untraced(folder, mode, *command, outcome=lambda result: result.stdout):
    """Returns the names of the functions that were called."""
    expected = outcome(tool(*command))
    result = talon("trace", "-o", folder / "trace", "--match", "*", *mode, "--", *command)
    assert expected and outcome(result) == expected
    report = json.loads(talon("report", folder / "trace", "--json").stdout)
    names = {row["name"] for row in report["functions"]}
    assert report["dropped"] == 0 and not [name for name in names if re.match(r"\$[sS]", name)]
    return names


@pytest.mark.parametrize("mode", MODES)
def test_swift_format(tmp_path, mode):
    names = traced_like_untraced(tmp_path, mode, TOOLCHAIN / "bin/swift-format", SOURCE)
    assert "SwiftFormat.PrettyPrinter.prettyPrint()" in names


def test_swift_format_stripped(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "lib").symlink_to(TOOLCHAIN / "lib")
    names = traced_like_untraced(tmp_path, [], stripped(TOOLCHAIN / "bin/swift-format", tmp_path / "bin"), SOURCE)
    assert len([name for name in names if re.fullmatch(r"SwiftFormat\..*#\d+", name)]) > 20


@pytest.mark.parametrize("mode", MODES)
def test_swift_package_describe(tmp_path, mode):
    (tmp_path / "Sources/Shop").mkdir(parents=True)
    (tmp_path / "Sources/Shop/Shop.swift").write_text("")
    manifest = 'import PackageDescription\nlet package = Package(name: "Shop", targets: [.target(name: "Shop")])\n'
    (tmp_path / "Package.swift").write_text("// swift-tools-version:5.9\n" + manifest)
    command = [TOOLCHAIN / "bin/swift-package", "--package-path", tmp_path, "--cache-path", tmp_path / "cache"]
    assert "Commands.SwiftPackageCommand.Describe.run(_:)" in traced_like_untraced(tmp_path, mode, *command, "describe")


@pytest.mark.parametrize("mode", MODES)
def test_docc_convert(tmp_path, mode):
    catalog, archive = tmp_path / "Shop.docc", tmp_path / "Shop.doccarchive"
    catalog.mkdir()
    (catalog / "Shop.md").write_text("# Shop\n\nA *small* shop.\n\n## Overview\n\nIt sells tea.\n")

    def outcome(result):
        page = archive / "data/documentation/shop.json"
        converted = json.loads(page.read_text())
        page.unlink()
        return result.stdout, converted

    command = [TOOLCHAIN / "bin/docc", "convert", catalog, "-o", archive]
    assert "Markdown.Document.init(parsing:source:options:)" in traced_like_untraced(
        tmp_path, mode, *command, outcome=outcome
    )
