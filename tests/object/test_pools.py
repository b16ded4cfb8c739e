from pathlib import Path

import harness
import pytest

HERE = Path(__file__).parent
STATIC = ["-static-stdlib", "-Xlinker", "--gc-sections"]
needs_static_runtime = pytest.mark.skipif(
    not (harness.runtime().parent.parent / "swift_static").exists(), reason="this toolchain has no static runtime"
)


def test_pools_from_swift():
    program = harness.swift_program("Pools", HERE / "Pools.swift", *harness.IMPORT_TALON)
    assert harness.run(program).stdout.splitlines() == [
        "Statistics(reused: 99, allocated: 1, kept: 1) 100",
        "0",
        "cannot pool Pools.Order: it has a pool already; remove that first",
        "cannot pool Order: the capacity must be positive",
        "99",
    ]


@pytest.mark.parametrize("linking", [[], pytest.param(STATIC, marks=needs_static_runtime)], ids=["shared", "static"])
def test_talon_run_pools_an_unchanged_program(linking):
    program = harness.swift_program("Unaware", HERE / "Unaware.swift", "-O", *linking)
    assert harness.run(program).stdout == "shared\n"
    assert harness.talon("run", "--pool", "Unaware.Order", "--", program).stdout == "pooled\n"
    misspelt = harness.talon("run", "--pool", "Unaware.Oder", "--", program, check=False)
    assert (misspelt.returncode, misspelt.stdout) == (125, "")
    assert "did you mean Unaware.Order" in misspelt.stderr


@needs_static_runtime
@pytest.mark.skipif(harness.TARGET == "asan", reason="the archive needs the sanitizer's runtime")
def test_a_stripped_static_program_that_links_talon_finds_the_runtime():
    talon = ["-I", harness.ROOT / "lib/include", harness.BUILD / "lib/libtalon_internal.a"]
    program = harness.swift_program("Sealed", HERE / "Sealed.swift", *STATIC, *talon, "-Xlinker", "-s")
    assert harness.run(program).stdout == "9 7\n"
