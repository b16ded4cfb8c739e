"""The demangler beside the Swift runtime's and the toolchain's, on the symbols of real libraries."""

import subprocess
import tempfile
import time
from pathlib import Path

import harness
import swift_symbols

LIBRARIES = ("swiftCore", "swift_Concurrency", "Foundation", "FoundationEssentials", "FoundationInternationalization")
NAME = "FoundationEssentials.JSONEncoder.encode(_:)"


def filter_seconds(symbols: Path, *command: str | Path) -> float:
    with symbols.open() as source:
        start = time.perf_counter()
        subprocess.run(command, stdin=source, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def row(what: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{what:20}{ours:12,.0f} symbols/s {peer:>16}{theirs:12,.0f} symbols/s {ours / theirs:6.1f}x")


def main() -> None:
    symbols = swift_symbols.of(map(swift_symbols.library, LIBRARIES))
    print(f"{len(symbols):,} symbols")
    with tempfile.TemporaryDirectory() as name:
        listing = Path(name) / "symbols"
        listing.write_text("\n".join(symbols) + "\n")
        core = swift_symbols.library("swiftCore")
        link = [*harness.LINK_TALON, core, "-Xlinker", "-rpath", "-Xlinker", core.parent]
        program = harness.cc(Path(name) / "rate", "-O2", Path(__file__).with_name("rate.c"), *link)
        ours, demangled, theirs, expected, searched, found = map(
            int, harness.run(program, listing, NAME).stdout.split()
        )
        assert demangled >= 0.999 * expected and found > 0
        row("talon_demangle", ours, "swift_demangle", theirs)
        row("Finding one name", searched, "swift_demangle", theirs)
        commands: list[list[str | Path]] = [
            [harness.TALON, "demangle"],
            [harness.TOOLCHAIN / "bin/swift-demangle", "--compact"],
        ]
        own, peer = (min(filter_seconds(listing, *command) for _ in range(5)) for command in commands)
        row("talon demangle", len(symbols) / own, "swift demangle", len(symbols) / peer)


if __name__ == "__main__":
    main()
