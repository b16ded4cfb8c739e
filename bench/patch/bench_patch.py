"""How many functions can be patched, beside uftrace, and what patching costs, beside its system calls."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import everything
import harness

ROUNDS = 3


def uftrace_share(program: Path, functions: int) -> str:
    if not shutil.which("uftrace"):
        return "uftrace is not installed"
    with tempfile.TemporaryDirectory() as folder:
        words = ["uftrace", "record", "-v", "--no-libcall", "--disable", "-P", ".", "-d", f"{folder}/data", program]
        result = harness.tool(*words, check=False)
    counts = dict(re.findall(r"\b(total|patched): *(\d+)", result.stdout + result.stderr))
    if len(counts) < 2:
        return "uftrace gave no figures"
    patched, total = int(counts["patched"]), int(counts["total"])
    return f"uftrace {patched / total:.2%} of its {total}, {functions / patched:.2f}x as many"


def patch_everything(level: str) -> None:
    program = everything.program(level, "-static-stdlib")
    expected = harness.run(program).stdout
    print(f"every function of a {level} -static-stdlib program that uses Foundation")
    for title, settings in ("alone", {}), ("with a thread", {"PATCH_THREADS": "1"}):
        runs = [everything.run(program, (), **settings) for _ in range(ROUNDS)]
        assert all(output == expected for output, _ in runs), "the program's output changed"
        best = min((figures for _, figures in runs), key=lambda figures: figures["prepare_ns"] + figures["commit_ns"])
        taken = best["prepare_ns"] + best["commit_ns"]
        print(
            f"  {title:14}{best['patched']} of {best['functions']} ({best['patched'] / best['functions']:.2%}),"
            f" {best['own_patched']} of its own {best['own']};"
            f" {taken / 1e6:.0f} ms, {taken / best['functions'] / 1e3:.2f} µs each"
        )
    print(f"  {uftrace_share(program, best['patched'])}")


def small_commits() -> None:
    includes = ["-I", harness.ROOT / "lib", "-I", harness.ROOT / "lib/include"]
    sources = [Path(__file__).parent / "commits.c", harness.BUILD / "lib/libtalon_internal.a"]
    program = harness.cc(harness.BUILD / "bench_commits", "-O2", "-pthread", *includes, *sources)
    figures = everything.figures(harness.run(program).stdout)
    commit, floor = figures["commit_ns"] / 1e3, figures["floor_ns"] / 1e3
    print(
        f"a commit to three code pages and a read-only data page: {commit:.1f} µs, {commit / floor:.2f}x its mprotects"
    )
    print(
        f"{figures['cycles']} installs and removals while eight threads call, on {os.cpu_count()} cores:"
        f" {figures['wall_ns'] / 1e9:.1f} s, of which the patching thread ran {figures['own_ns'] / 1e9:.1f} s"
    )


patch_everything("-O")
patch_everything("-Osize")
small_commits()
