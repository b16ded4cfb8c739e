"""Runs image_probe, and builds the files that several tests read."""

from pathlib import Path

import pytest
from harness import BUILD, TOOLCHAIN, corpus, run, swift_library, tool
from macho import macho_library

HERE = Path(__file__).parent
CORPUS = [
    ("ExpoModulesCore-ios-arm64", "arm64"),
    ("wallpaper-macos-fat", "arm64"),
    ("wallpaper-macos-fat", "x86_64"),
    ("swiftlint-macos-arm64", "arm64"),
]


def probe(command, file, *arch):
    return [line.split("\t") for line in run(BUILD / "tests/image_probe", command, file, *arch).stdout.splitlines()]


def refusal(file, *arch, command="info"):
    result = run(BUILD / "tests/image_probe", command, file, *arch, check=False)
    assert result.returncode == 1, result
    return result.stderr


def symbols(command, file, *arch):
    return {(int(address, 16), name) for address, name in probe(command, file, *arch)}


def pointers(file, *arch):
    """From each pointer's address to an address, or to a symbol and an addend."""
    return {
        int(place, 16): int(address, 16) if symbol == "-" else (symbol, int(addend))
        for place, address, symbol, addend, *_ in probe("pointers", file, *arch)
    }


def llvm(name, *arguments):
    return tool(TOOLCHAIN / f"bin/llvm-{name}", *arguments).stdout


def real(name):
    return corpus(name) or pytest.skip("the corpus of real Mach-O files is absent")


def shop(*flags):
    return swift_library("Shop", HERE / "Shop.swift", *flags)


def views(*flags, **options):
    return macho_library("Demo", HERE / "Views.swift", *flags, **options)
