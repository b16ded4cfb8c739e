"""Random signatures, compiled by swiftc and called through Talon. The compiler is the judge."""

from pathlib import Path

import harness
import pytest
from signatures import Generator

HERE = Path(__file__).parent
PLAIN, OPTIMISED = ["-Onone"], ["-O"]
EVOLUTION = ["-enable-library-evolution"]
QUICK = [(1, 140, PLAIN), (2, 70, OPTIMISED + EVOLUTION)]
BUILDS = [PLAIN, OPTIMISED + EVOLUTION, PLAIN + EVOLUTION, OPTIMISED]
# Seed 104 meets a fault of swiftc 6.3: an aligned load from a misaligned slot, for a Float80 inside two enums.
FULL = [(seed, 250, BUILDS[seed % len(BUILDS)]) for seed in range(100, 113) if seed != 104]
# The refusals that the generator can meet. Compilers differ on these.
REFUSALS = ["does not fit in the registers that are left", "128-bit integer", "needs the stack"]


@pytest.mark.parametrize(("seed", "count", "flags"), FULL if harness.FULL_SCALE else QUICK)
def test_calls_and_handlers_agree_with_the_compiler(seed, count, flags, tmp_path):
    source, calls = Generator(seed, "Random", harness.CPU).generate(count)
    # The fixture is cached by its arguments, so the source needs a path that stays the same.
    path = harness.FIXTURES / f"signatures-{seed}-{harness.CPU}.swift"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(source)
    (tmp_path / "calls").write_text(calls)
    seeds = harness.swift_library("Seeds", HERE / "Seeds.swift", "-Onone", *EVOLUTION)
    library = harness.swift_library("Random", path, "-suppress-warnings", *flags, *harness.using(seeds))

    result = harness.run(harness.BUILD / "tests/call_driver", library, tmp_path / "calls", check=False)
    lines = result.stdout.splitlines()
    assert result.returncode == 0, "\n".join([*lines[-30:], result.stderr])
    refused = [line for line in lines if line.startswith("refused ")]
    assert [line for line in refused if not any(reason in line for reason in REFUSALS)] == []
    assert lines.count("called") + len(refused) == count
    assert lines.count("called") >= 0.9 * count
    assert lines.count("hooked") >= 0.75 * count
    assert lines.count("same in the file") >= 0.1 * count
