"""Builds Mach-O files from Swift sources, with the real compiler, the small SDK in macho_sdk/ and LLVM's linker."""

import functools
import hashlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

from harness import FIXTURES, TOOLCHAIN, tool

SDK = Path(__file__).parent / "macho_sdk"
# The lld of a Swift toolchain for Linux does not link for Apple's systems.
LINKER = "ld" if sys.platform == "darwin" else "ld64.lld-19"
FRONTEND = [TOOLCHAIN / "bin/swiftc", "-frontend", "-enable-objc-interop", "-disable-legacy-type-info"]
FRONTEND += ["-disable-objc-attr-requires-foundation-module", "-disable-implicit-concurrency-module-import"]
FRONTEND += ["-disable-implicit-string-processing-module-import", "-parse-as-library"]


def _cached(recipe, files, build):
    """The folder that `build` fills, kept for as long as the recipe and the files stay the same."""
    key = hashlib.sha256(repr([str(TOOLCHAIN), recipe]).encode())
    for file in [*files, Path(__file__), SDK / "Swift.swift", SDK / "UIKit/UIKit.h"]:
        key.update(file.read_bytes())
    folder = FIXTURES / f"macho-{key.hexdigest()[:16]}"
    if not folder.exists():
        FIXTURES.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=FIXTURES))
        build(draft)
        try:
            os.rename(draft, folder)
        except OSError:
            shutil.rmtree(draft)
    return folder


def _frontend(arch):
    return [*FRONTEND, "-target", f"{arch}-apple-macos13"]


@functools.cache
def _modules(arch):
    def build(folder):
        (folder / "Empty.swift").write_text("")
        for module, source in ("Swift", SDK / "Swift.swift"), ("SwiftOnoneSupport", "Empty.swift"):
            output = f"{module}.swiftmodule"
            tool(
                *_frontend(arch),
                "-emit-module",
                "-parse-stdlib",
                "-module-name",
                module,
                source,
                "-o",
                output,
                cwd=folder,
            )

    return _cached(arch, [], build)


def frontend_with_sdk(arch):
    """The start of a command that compiles Swift for `arch` against the small standard library."""
    return [*_frontend(arch), "-I", _modules(arch)]


def macho_object(module, source, *flags, arch="arm64"):
    """Compiles one Swift file, which may import UIKit. `arch` may also be arm64e, which cannot be linked here."""

    def build(folder):
        paths = ["-I", _modules(arch), "-I", SDK, "-module-cache-path", FIXTURES / "macho-modules"]
        outputs = ["-emit-module-path", f"{module}.swiftmodule", "-o", f"{module}.o"]
        tool(*_frontend(arch), "-c", *paths, *flags, "-module-name", module, source, *outputs, cwd=folder)

    return _cached([module, arch, *map(str, flags)], [source], build) / f"{module}.o"


def macho_library(module, source, *flags, arch="arm64", link=("-fixup_chains",)):
    """Compiles one Swift file, and links it with the linker's options `link`."""
    compiled = macho_object(module, source, *flags, arch=arch)
    name = f"lib{module}.dylib"

    def build(folder):
        platform = ["-arch", arch, "-platform_version", "macos", "13", "13"]
        tool(LINKER, "-dylib", *platform, "-undefined", "dynamic_lookup", *link, compiled, "-o", name, cwd=folder)

    return _cached([str(compiled), *link], [], build) / name
