"""What Talon adds to a program's start, and how soon --watch swaps a patch in."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import harness

FIXTURES = harness.ROOT / "tests/run/fixtures"
OPTIMISED = ["-O", "-g", "-Xllvm", "-sil-disable-pass=function-signature-opts"]
ROUNDS = 200
SAVES = 5


def median_milliseconds(commands: dict[str, list[str]]) -> dict[str, float]:
    """Takes turns between the commands, so that a busy moment weighs on all of them."""
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
            times[name].append(time.perf_counter() - start)
    return {name: 1000 * statistics.median(each) for name, each in times.items()}


def compare_starts(title: str, app: Path, others: dict[str, list[str]]) -> None:
    fix = harness.swift_library("Fix", FIXTURES / "Fix.swift", "-O", "-I", app.parent)
    run = harness.command(harness.TALON, "run")
    hooked = [*run, "--patch", str(fix), "--replace", "Fix.Loud", str(app)]
    commands = {"alone": [str(app)], **others, "talon run": [*run, str(app)], "talon run, patch and hook": hooked}
    times = median_milliseconds(commands)
    print(title)
    for name, taken in times.items():
        print(f"  {name:28}{taken:7.2f} ms {taken - times['alone']:+7.2f} ms {taken / times['alone']:6.2f}x")


def time_swaps(app: Path, folder: Path) -> None:
    patch, finished, compiler = folder / "Fix.swift", folder / "finished", folder / "swiftc"
    shutil.copy(FIXTURES / "Fix.swift", patch)
    compiler.write_text(f'#!/bin/sh\n"{harness.SWIFTC}" "$@" && touch "{finished}"\n')
    compiler.chmod(0o700)
    words = harness.command(harness.TALON, "run", "--watch", "--patch", patch, "--replace", "Fix.Loud", app, "serve")
    environment = {**os.environ, "TALON_SWIFTC": str(compiler)}
    pipe = subprocess.PIPE
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=pipe, text=True, env=environment) as program:
        assert program.stdout and program.stderr and program.stdout.readline()
        after_save, after_compiler = [], []
        for _ in range(SAVES):
            saved = time.time()
            patch.write_text(patch.read_text() + "\n")
            message = program.stderr.readline()
            assert "swapped in" in message, message
            after_save.append(time.time() - saved)
            after_compiler.append(time.time() - finished.stat().st_mtime)
    print("--watch, until the new version is in")
    print(f"  {'from the save':28}{1000 * statistics.median(after_save):7.0f} ms")
    print(f"  {'from the end of compiling':28}{1000 * statistics.median(after_compiler):7.0f} ms")


def main() -> None:
    source = FIXTURES / "App.swift"
    app = harness.swift_program("App", source, *OPTIMISED)
    linked = harness.swift_program("App", source, *OPTIMISED, "-Xlinker", "--no-as-needed", *harness.LINK_TALON)
    compare_starts("Start to exit of a small program", app, {"linked with libtalon.so": [str(linked)]})
    foundation = [*OPTIMISED, "-Xfrontend", "-import-module", "-Xfrontend", "Foundation", "-static-stdlib"]
    compare_starts("The same with Foundation, -static-stdlib", harness.swift_program("App", source, *foundation), {})
    with tempfile.TemporaryDirectory() as folder:
        time_swaps(harness.swift_program("App", source), Path(folder))


if __name__ == "__main__":
    main()
