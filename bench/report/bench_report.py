"""`talon report` beside `uftrace report` on recordings of the same calls, and its memory at ten times as many."""

import json
import re
import subprocess
import tempfile
import time
from pathlib import Path

import harness

CALLS = 10_000_000
FUNCTIONS = ("evaluate", "sum", "product", "negation")


def measure(*command: str | Path) -> tuple[float, float]:
    """Seconds, and the peak of resident memory in MB. The peak that wait4() gives would include Python's."""
    start, peak = time.perf_counter(), 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                peak = int(found[1]) / 1024
            time.sleep(0.002)
    assert process.returncode == 0
    return time.perf_counter() - start, peak


def record(work: Path, trace: Path, calls: int) -> int:
    patterns = [word for function in FUNCTIONS for word in ("--match", f"Work.{function}(_:)")]
    made = int(harness.talon("trace", "-o", trace, *patterns, "--", work, calls).stdout.split()[0])
    assert sum(row["calls"] for row in json.loads(harness.talon("report", trace, "--json").stdout)["functions"]) == made
    return made


def main() -> None:
    work = harness.swift_program("Work", "-O", Path(__file__).with_name("Work.swift"))
    with tempfile.TemporaryDirectory(dir=harness.BUILD) as name:
        trace, data, out = Path(name) / "work.trace", Path(name) / "uftrace.data", Path(name) / "out"
        made = record(work, trace, CALLS)
        patterns = [word for function in FUNCTIONS for word in ("-P", f"$s4Work{len(function)}{function}yS2iF")]
        harness.tool(
            "uftrace",
            "record",
            "--no-libcall",
            "--no-event",
            "--match=glob",
            "-d",
            data,
            *patterns,
            work,
            CALLS,
            cwd=name,
        )
        assert sum(path.stat().st_size for path in data.glob("*.dat")) >= 32 * made
        peer, _ = min(measure("uftrace", "report", "-d", data) for _ in range(2))
        forms: dict[str, list[str | Path]] = {"table": [], "--flame": ["--flame", out], "--pprof": ["--pprof", out]}
        print(f"{made:,} calls; uftrace report takes {peer:.2f} s")
        for form, options in forms.items():
            seconds, peak = min(measure(harness.TALON, "report", trace, *options) for _ in range(3))
            print(f"  {form:12}{seconds:7.3f} s {peer / seconds:6.1f}x {peak:6.1f} MB")
        seconds, peak = measure(harness.TALON, "report", trace, "--perfetto", "/dev/null")
        print(f"  {'--perfetto':12}{seconds:7.3f} s {peer / seconds:6.1f}x {peak:6.1f} MB")
        print(f"{record(work, trace, 10 * CALLS):,} calls")
        for form, options in forms.items():
            seconds, peak = measure(harness.TALON, "report", trace, *options)
            print(f"  {form:12}{seconds:7.3f} s {'':7} {peak:6.1f} MB")


if __name__ == "__main__":
    main()
