"""Replacement by subclass, in each way that a class can be built."""

import os

import pytest
from harness import stripped, swift_library, using
from scenario import passes, program, sources

LIBRARY_FLAGS = {"executable": None, "library": [], "evolution": ["-enable-library-evolution"]}


@pytest.mark.parametrize("optimisation", ["-Onone", "-O"])
@pytest.mark.parametrize("shape", LIBRARY_FLAGS)
def test_hooks_reach_every_call_with_and_without_symbols(shape, optimisation, tmp_path):
    shop = sources("Shop")
    if LIBRARY_FLAGS[shape] is not None:
        library = swift_library("Shop", optimisation, *LIBRARY_FLAGS[shape], *shop)
        stripped(library, tmp_path)
        shop = using(library)
    app = program(optimisation, *shop, *sources("Hooks", "Classes"))
    passes(app, shape)
    passes(stripped(app, tmp_path), env={**os.environ, "LD_LIBRARY_PATH": str(tmp_path)})
