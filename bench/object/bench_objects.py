"""Pools, construction from C, objects on the stack and fields, each beside Swift's own way."""

import tempfile
from pathlib import Path

import harness

HERE = Path(__file__).parent

# A title, what is measured, and what it stands beside.
ROWS = [
    ("Pooled allocate and release, one thread", "one-pooled", "one", "the runtime's"),
    ("Pooled allocate and release, two threads", "two-pooled", "two", "the runtime's"),
    ("Pooled, 1,000 made and then released", "bursts-pooled", "bursts", "the runtime's"),
    ("A class with no pool, while another has one", "bystander-pooled", "bystander", "with no pools"),
    ("Retain and release, while there is a pool", "share-pooled", "share", "with no pools"),
    ("Made from C on the stack, and ended", "stack", "one", "Swift's on the heap"),
    ("Made from C on the heap, prepared", "prepared", "one", "Swift's on the heap"),
    ("Made from C on the heap, by name", "named", "one", "Swift's on the heap"),
    ("A field read, found before", "field", "mirror", "Mirror"),
    ("A field read, by name", "field-named", "mirror", "Mirror"),
    ("A getter called, by name", "getter-named", "mirror", "Mirror"),
]


def main() -> None:
    library = harness.swift_library("Particles", HERE / "Particles.swift", "-O")
    core = harness.runtime() / f"libswiftCore{harness.LIBRARY_SUFFIX}"
    paths = [f"-Wl,-rpath,{folder}" for folder in (library.parent, core.parent)]
    with tempfile.TemporaryDirectory() as folder:
        words = [HERE / "objects.c", "-O2", "-pthread", library, core, *paths, *harness.LINK_TALON]
        lines = harness.run(harness.cc(Path(folder) / "objects", *words)).stdout.splitlines()
    best: dict[str, float] = {}
    for name, nanoseconds in map(str.split, lines):
        best[name] = min(float(nanoseconds), best.get(name, float("inf")))
    for title, ours, theirs, peer in ROWS:
        speed = best[theirs] / best[ours]
        print(f"{title:46}{best[ours]:8.1f} ns {speed:7.2f}x as fast as {peer} ({best[theirs]:.1f} ns)")


if __name__ == "__main__":
    main()
