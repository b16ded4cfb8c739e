"""A whole dump beside the toolchain's StaticMirror library, which reads fields alone; and how time grows with size."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import harness

ROUNDS = 21
MEGABYTE = 1 << 20


def measure(commands: dict[str, list[str]]) -> dict[str, tuple[float, int]]:
    """The least milliseconds and the peak bytes of each command. They take turns, so that noise weighs on all."""
    results: dict[str, tuple[float, int]] = {}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            start = time.perf_counter()
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
                _, status, usage = os.wait4(process.pid, 0)
            assert status == 0, command
            run = (1000 * (time.perf_counter() - start), usage.ru_maxrss * 1024)
            results[name] = min(run, results.get(name, run))
    return results


def compare_with_peer(swiftlint: Path, folder: Path) -> None:
    libraries = harness.TOOLCHAIN / "lib/swift/linux"
    linking = ["-L", libraries, "-l_InternalSwiftStaticMirror", f"-Wl,-rpath,{libraries}"]
    peer = harness.cc(folder / "static_mirror", "-O2", Path(__file__).parent / "static_mirror.c", *linking)
    results = measure(
        {
            "StaticMirror, fields alone": [str(peer), str(swiftlint), "arm64"],
            "talon dump": harness.command(harness.TALON, "dump", swiftlint),
            "talon dump --json": harness.command(harness.TALON, "dump", "--json", swiftlint),
        }
    )
    print("SwiftLint, from start to exit; the peak counts the pages of the mapped file too")
    peer_time = results["StaticMirror, fields alone"][0]
    for name, (taken, peak) in results.items():
        print(f"  {name:28}{taken:7.1f} ms {taken / peer_time:6.2f}x {peak / MEGABYTE:6.1f} MB")


def show_growth() -> None:
    files = [harness.TOOLCHAIN / "bin" / name for name in ("swift-help", "swift-format", "swift-package")]
    results = measure({file.name: harness.command(harness.TALON, "dump", file) for file in files})
    print("Growth with the size of the dump")
    for file in files:
        lines = harness.talon("dump", file).stdout.count("\n")
        taken = results[file.name][0]
        print(f"  {file.name:28}{taken:7.1f} ms {lines:8} lines {1e6 * taken / lines:6.0f} ns a line")


def main() -> None:
    swiftlint = harness.corpus("swiftlint-macos-arm64")
    if swiftlint:
        with tempfile.TemporaryDirectory() as folder:
            compare_with_peer(swiftlint, Path(folder))
    else:
        print("SwiftLint: skipped, since the folder of real Mach-O files is absent")
    show_growth()


if __name__ == "__main__":
    main()
