"""Small Mach-O files that between them have each table that the reader knows."""

import struct

from harness import ROOT
from macho import macho_library

SOURCE = ROOT / "tests/image/Views.swift"


def seeds():
    yield macho_library("Demo", SOURCE, "-O", link=["-fixup_chains", "-objc_relative_method_lists"])
    thin = macho_library("Demo", SOURCE, "-O", arch="x86_64", link=["-no_fixup_chains"]).read_bytes()
    yield thin
    yield struct.pack(">7I4x", 0xCAFEBABE, 1, *struct.unpack_from("<2I", thin, 4), 32, len(thin), 2) + thin
