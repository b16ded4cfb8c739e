"""Real Swift symbols, for the demangler's tests, fuzzer and benchmark."""

from collections.abc import Iterable
from pathlib import Path

import harness

CORPUS_FILES = ("swiftlint-macos-arm64", "ExpoModulesCore-ios-arm64", "wallpaper-macos-fat")


def of(files: Iterable[Path]) -> list[str]:
    """The distinct Swift symbols that the files define or use, in order."""
    found: set[str] = set()
    for file in files:
        for table in ("--arch=all", "--dynamic"):
            listing = harness.tool(harness.TOOLCHAIN / "bin/llvm-nm", "-j", table, file, check=False, errors="replace")
            found.update(line for line in listing.stdout.splitlines() if line.startswith(("$s", "_$s", "$e")))
    return sorted(found)


def toolchain_files() -> list[Path]:
    """Every library and program of this machine's toolchain."""
    patterns = ("bin/*", "libexec/**/*", "lib/**/*.so", "lib/**/*.dylib", "lib/**/*.a")
    return sorted(
        {path.resolve() for pattern in patterns for path in harness.TOOLCHAIN.glob(pattern) if path.is_file()}
    )


def library(name: str) -> Path:
    """One of the libraries that this machine's toolchain links programs with."""
    return next(harness.TOOLCHAIN.glob(f"lib/swift/*/lib{name}{harness.LIBRARY_SUFFIX}"))


def of_fixtures(optimization: str) -> list[str]:
    """The symbols that the target's compiler gives the sources in tests/mangle."""
    sources = sorted((harness.ROOT / "tests/mangle").glob("*.swift"))
    return of([harness.swiftc("Shop.o", "-c", "-wmo", "-module-name", "Shop", optimization, *sources)])
