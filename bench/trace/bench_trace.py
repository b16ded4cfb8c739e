"""Observers beside Frida, and the recorder beside uftrace. Each figure is the best of a few runs."""

import json
import os
import queue
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import frida
import harness

HERE = Path(__file__).parent
CALLS = 5_000_000
RUNS = 5
PRICE, PRICE_SYMBOL = "Loop.Till.price(_:)", "$s4Loop4TillC5priceyS2iF"

# The same two counters as observer.c. A CModule's own data is read-only, so they are allocated outside it.
FRIDA_SCRIPT = """
const counts = Memory.alloc(16);
const callbacks = new CModule(`
  #include <gum/guminterceptor.h>
  extern gsize counts[2];
  void onEnter(GumInvocationContext *call) { counts[0]++; }
  void onLeave(GumInvocationContext *call) { counts[1]++; }
`, { counts });
Interceptor.attach(Process.mainModule.enumerateSymbols().find(s => s.name === SYMBOL).address, callbacks);
rpc.exports.dispose = () => send([counts.readU64().toNumber(), counts.add(8).readU64().toNumber()]);
"""


def best(measure: Callable[[], float], runs: int = RUNS) -> float:
    return min(measure() for _ in range(runs))


def printed(*words: object) -> float:
    return float(harness.tool(*words).stdout.split()[0])


def seconds(*words: object) -> float:
    start = time.perf_counter()
    harness.tool(*words)
    return time.perf_counter() - start


def row(what: str, ours: float, peer: str, theirs: float, unit: str) -> None:
    print(f"{what:44}{ours:8.1f} {unit:6}{peer:>8}{theirs:8.1f} {unit:6}{theirs / ours:6.1f}x")


def with_frida(loop: Path) -> float:
    device = frida.get_local_device()
    output: queue.Queue[bytes] = queue.Queue()
    counts: queue.Queue[Any] = queue.Queue()
    process = device.spawn([str(loop), str(CALLS), "1"], stdio="pipe")

    def on_output(source: int, _: int, data: bytes) -> None:
        if source == process and data:
            output.put(data)

    device.on("output", on_output)
    script = device.attach(process).create_script(FRIDA_SCRIPT.replace("SYMBOL", json.dumps(PRICE_SYMBOL)))
    script.on("message", lambda message, _: counts.put(message.get("payload", message)))
    script.load()
    device.resume(process)
    assert (seen := counts.get(timeout=120)) == [CALLS, CALLS], seen
    return float(output.get(timeout=120))


def with_observer(loop: Path, library: Path) -> float:
    words = harness.tool(loop, CALLS, 1, library).stdout.split()
    [taken] = [word for word in words if word != str(CALLS)]
    assert len(words) == 3
    return float(taken)


def compare_calls(folder: Path) -> None:
    loop = harness.swift_program("Loop", "-O", HERE / "Loop.swift")
    library = harness.cc(folder / "observer.so", "-O2", "-shared", "-fPIC", HERE / "observer.c", *harness.LINK_TALON)
    plain = best(lambda: printed(loop, CALLS, 1))
    print(f"What each adds to a call of {plain:.1f} ns")
    observed = best(lambda: with_observer(loop, library)) - plain
    row("Before and after callbacks in C", observed, "Frida", best(lambda: with_frida(loop), 3) - plain, "ns")

    trace, data = folder / "loop.trace", folder / "uftrace.data"
    ours = [harness.TALON, "trace", "-q", "-o", trace, "--match", PRICE]
    theirs = ["uftrace", "record", "--no-libcall", "--no-event", "-d", data, "--match=glob", "-P", PRICE_SYMBOL]
    for threads in (2, 1):
        timed = best(lambda n=threads: printed(*ours, "--", loop, CALLS, n)) - plain  # type: ignore[misc]
        peer = best(lambda n=threads: printed(*theirs, loop, CALLS, n), 3) - plain  # type: ignore[misc]
        row(f"A timed call, written to a file, {threads} thread(s)", timed, "uftrace", peer, "ns")
    [function] = json.loads(harness.talon("report", trace, "--json").stdout)["functions"]
    peer_bytes = sum(path.stat().st_size for path in data.glob("*.dat"))
    assert function["calls"] == CALLS and peer_bytes >= CALLS
    row("Bytes a call", trace.stat().st_size / CALLS, "uftrace", peer_bytes / CALLS, "bytes")
    row(
        "The same call with --totals",
        best(lambda: printed(*ours, "--totals", "--", loop, CALLS, 1)) - plain,
        "uftrace",
        peer,
        "ns",
    )


def compare_starts(folder: Path) -> None:
    large = harness.swift_program("Large", "-O", "-static-stdlib", HERE / "Large.swift")
    ours = best(lambda: seconds(harness.TALON, "trace", "-o", folder / "large.trace", "--match", "*", "--", large))
    theirs = ["uftrace", "record", "--no-libcall", "--no-event", "-d", folder / "large.data", "-P", ".", large]
    functions = harness.tool(harness.TOOLCHAIN / "bin/llvm-nm", large).stdout.lower().count(" t $s")
    row(
        f"Start to exit, {functions:,} functions",
        1000 * ours,
        "uftrace",
        1000 * best(lambda: seconds(*theirs), 2),
        "ms",
    )


def main() -> None:
    assert shutil.which("uftrace"), "uftrace is not installed"
    with tempfile.TemporaryDirectory(dir=harness.BUILD) as folder:
        os.chdir(folder)
        compare_calls(Path(folder))
        compare_starts(Path(folder))


if __name__ == "__main__":
    main()
