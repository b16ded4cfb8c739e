"""The mode for platforms where code cannot be written, run with the kernel refusing it."""

import sys

import pytest
from harness import EMULATOR, run, swift_library, using
from scenario import passes, program, sources


@pytest.mark.skipif(sys.platform != "linux" or bool(EMULATOR), reason="only a real Linux process can give up the right")
@pytest.mark.parametrize("flags", [[], ["-enable-library-evolution"]], ids=["library", "evolution"])
def test_slots_still_work_and_direct_calls_are_reported(flags):
    app = program("-O", *using(swift_library("Shop", "-O", *flags, *sources("Shop"))), *sources("NoWrite"))
    if run(app, *flags, check=False, timeout=60).stdout == "unsupported\n":
        pytest.skip("this kernel has no PR_SET_MDWE")
    passes(app, *flags)
