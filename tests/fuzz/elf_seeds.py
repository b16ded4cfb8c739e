"""Small ELF files that between them have each table that the reader knows."""

import tempfile
from pathlib import Path

from harness import ROOT, TOOLCHAIN, cc, swift_library, tool

SOURCES = ROOT / "tests/image"
SMALL = ["-fuse-ld=lld", f"-B{TOOLCHAIN}/bin", "-O2"]
LIBRARY = [*SMALL, "-fPIC", "-shared"]


def seeds():
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "seed"
        for flags in (
            [*LIBRARY, "-gdwarf-4", "-Wl,--pack-dyn-relocs=android,--hash-style=sysv"],
            [*LIBRARY, "-gdwarf-5", "-Wl,-z,rel"],
            [*SMALL, "-g", "-fno-pic", "-no-pie", "-Wl,--compress-debug-sections=zlib"],
        ):
            yield cc(output, SOURCES / "linked.c", *flags).read_bytes()
        library = swift_library("Shop", SOURCES / "Shop.swift", "-O", "-g", "-dwarf-version=5")
        for option in "--remove-section=.swift_ast", "--strip-sections":
            tool(TOOLCHAIN / "bin/llvm-objcopy", option, library, output)
            yield output.read_bytes()
