"""Runs a program with every function of one image patched, by tests/patch/everything.c."""

import functools
import os
from pathlib import Path

import harness

FOLDER = harness.ROOT / "tests/patch"


@functools.cache
def library() -> Path:
    includes = ["-I", harness.ROOT / "lib", "-I", harness.ROOT / "lib/include"]
    sources = [FOLDER / "everything.c", harness.BUILD / "lib/libtalon_internal.a"]
    return harness.cc(harness.BUILD / "libeverything.so", "-O2", "-shared", "-fPIC", *includes, *sources)


def program(*flags: str) -> Path:
    return harness.swift_program("Busy", FOLDER / "Busy.swift", *flags)


def figures(line: str) -> dict[str, int]:
    return {name: int(value) for name, value in (word.split("=") for word in line.split())}


def run(executable: Path, **settings: str) -> tuple[str, dict[str, int]]:
    """What the program printed, and the figures of the patching."""
    preload = {"QEMU_SET_ENV": f"LD_PRELOAD={library()}"} if harness.EMULATOR else {"LD_PRELOAD": str(library())}
    result = harness.run(executable, env={**os.environ, **preload, "PATCH_MODULE": "4Busy", **settings})
    return result.stdout, figures(result.stderr.splitlines()[-1])
