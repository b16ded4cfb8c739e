"""Runs a program with every function of one image patched, by tests/patch/everything.c."""

import functools
from collections.abc import Sequence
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


def run(executable: Path, launcher: Sequence[str] = (), **settings: str) -> tuple[str, dict[str, int]]:
    """What the program printed, and the figures of the patching."""
    variables = [f"{name}={value}" for name, value in {"PATCH_MODULE": "4Busy", **settings}.items()]
    preload = f"{'QEMU_SET_ENV=' if harness.EMULATOR else ''}LD_PRELOAD={library()}"
    result = harness.tool(*launcher, "env", preload, *variables, *harness.command(executable))
    return result.stdout, figures(result.stderr.splitlines()[-1])
