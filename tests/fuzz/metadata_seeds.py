"""Small libraries that between them have each kind of record: ELF with and without symbols, and Mach-O."""

import tempfile
from pathlib import Path

import harness
from macho import macho_library

FIXTURES = harness.ROOT / "tests/meta/fixtures"


def seeds():
    evolving = harness.swift_library("Evolving", FIXTURES / "Evolving.swift", "-enable-library-evolution")
    ordinary = harness.swift_library("Ordinary", FIXTURES / "Ordinary.swift")
    market = harness.swift_library(
        "Market", FIXTURES / "Market.swift", *harness.using(evolving), *harness.using(ordinary)
    )
    yield evolving
    yield market
    with tempfile.TemporaryDirectory() as folder:
        yield harness.stripped(market, Path(folder)).read_bytes()
    yield macho_library("Demo", harness.ROOT / "tests/image/Views.swift", "-O")
