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


def record_with_uftrace(work: Path, data: Path, calls: int) -> None:
    patterns = [word for function in FUNCTIONS for word in ("-P", f"$s4Work{len(function)}{function}yS2iF")]
    options = ["--no-libcall", "--no-event", "--match=glob", *patterns]
    harness.tool("uftrace", "record", *options, "-d", data, work, calls, cwd=data.parent)
    assert sum(path.stat().st_size for path in data.glob("*.dat")) >= 32 * calls


def row(form: str, ours: tuple[float, float], peer_seconds: float | None = None) -> None:
    ratio = f"{peer_seconds / ours[0]:6.1f}x" if peer_seconds else ""
    print(f"  {form:12}{ours[0]:7.3f} s {ours[1]:6.1f} MB {ratio}")


def main() -> None:
    work = harness.swift_program("Work", "-O", Path(__file__).with_name("Work.swift"))
    with tempfile.TemporaryDirectory(dir=harness.BUILD) as name:
        trace, data = Path(name) / "work.trace", Path(name) / "uftrace.data"
        forms = {"table": [], "--flame": ["--flame", "-"], "--pprof": ["--pprof", "-"]}

        made = record(work, trace, CALLS // 10)
        record_with_uftrace(work, data, CALLS // 10)
        peer, _ = measure("uftrace", "dump", "--chrome", "-d", data)
        print(f"{made:,} calls; uftrace dump --chrome takes {peer:.2f} s")
        row("--perfetto", measure(harness.TALON, "report", trace, "--perfetto", "-"), peer)

        made = record(work, trace, CALLS)
        record_with_uftrace(work, data, CALLS)
        peer, _ = min(measure("uftrace", "report", "-d", data) for _ in range(2))
        print(f"{made:,} calls; uftrace report takes {peer:.2f} s")
        for form, options in forms.items():
            row(form, min(measure(harness.TALON, "report", trace, *options) for _ in range(3)), peer)

        print(f"{record(work, trace, 10 * CALLS):,} calls")
        for form in ("table", "--flame"):
            row(form, measure(harness.TALON, "report", trace, *forms[form]))


if __name__ == "__main__":
    main()
