"""A prepared dynamic call beside libffi's ffi_call on the same C signature, and the cost of a C handler."""

import tempfile
from pathlib import Path

import harness

HERE = Path(__file__).parent


def main() -> None:
    targets = harness.swift_library("Targets", HERE / "Targets.swift", "-O")
    with tempfile.TemporaryDirectory() as folder:
        libraries = ["-Wl,--no-as-needed", targets, "-lffi", *harness.LINK_TALON]
        program = harness.cc(Path(folder) / "dynamic", "-O2", "-Wall", "-Werror", HERE / "dynamic.c", *libraries)
        print(harness.run(program).stdout, end="")


if __name__ == "__main__":
    main()
