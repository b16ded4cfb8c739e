"""Traces with every kind of chunk and event."""

import struct

import tracefile as t


def seeds():
    yield t.sample().pack()
    nested = t.sample(t.HAS_VALUES)
    for depth in range(40):
        nested.enter(1000 + depth, f"f{depth % 3 // 2}", depth % 5 * t.PART)
    nested.exit(*range(2000, 2030))
    yield nested.pack()
    totals = t.Trace(flags=t.HAS_TOTALS, classes=["Till"], functions=[(0, "f"), (0, "g")])
    rows = [
        t.chunk(t.FUNCTION_TOTALS, struct.pack("<8Q", *range(8))),
        t.chunk(t.CLASS_TOTALS, struct.pack("<2Q", 2, 1)),
    ]
    yield totals.pack([*totals.tables(), *rows, t.chunk(t.UNTRACED, t.encoded("h", "too short"))])
