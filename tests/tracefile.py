"""Writes trace files as docs/trace-format.md describes them, so that their times can be exact."""

import struct
import sys
from dataclasses import dataclass, field
from pathlib import Path

ENTER, EXIT, THREAD, THREAD_END, ASYNC_ENTER, ASYNC_EXIT, TASK, ARGUMENTS, RESULT, THROWN, ALLOCATE, FREE = range(12)
PROGRAM, FUNCTIONS, CLASSES, UNTRACED, EVENTS, FUNCTION_TOTALS, CLASS_TOTALS = range(1, 8)
HAS_TOTALS, HAS_VALUES, HAS_OBJECTS = 1, 2, 4
RECORDING, FINISHED, SIZE_LIMIT, WRITE_FAILED = range(4)
ASYNC, PART, STAGE = 1, 2, 4
HEADER = struct.Struct("<8s4I6Q2I")
START = 1000  # ticks; times given to a Trace count from here

Value = int | str | bytes


def encoded(*values: Value) -> bytes:
    out = bytearray()
    for value in values:
        data = value.encode() if isinstance(value, str) else value
        number = data if isinstance(data, int) else len(data)
        while number >= 0x80:
            out.append(number & 0x7F | 0x80)
            number >>= 7
        out.append(number)
        out += b"" if isinstance(data, int) else data
    return bytes(out)


def event(delta: int, kind: int, *fields: Value) -> bytes:
    if kind == EXIT and delta < 1 << 15:
        return struct.pack("<H", delta << 1)
    if kind == ENTER and delta < 1 << 12 and isinstance(fields[0], int):
        return struct.pack("<I", fields[0] << 14 | delta << 2 | 1)
    return bytes([kind << 2 | 3]) + encoded(delta, *fields)


def chunk(kind: int, payload: bytes, stream: int = 0, first: int = 0, ticks: int = 0) -> bytes:
    padded = payload + bytes(-len(payload) % 8)
    return struct.pack("<6IQ", kind, len(padded), len(payload), stream, first, 0, ticks) + padded


@dataclass
class Trace:
    flags: int = 0
    state: int = FINISHED
    end: int | None = None
    dropped: int = 0
    ticks_per_second: int = 10**9
    events_per_chunk: int = 1000
    functions: list[tuple[int, str | bytes]] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    threads: dict[int, list[tuple[int, int, tuple[Value, ...]]]] = field(default_factory=dict)

    def function(self, name: str | bytes, flags: int = 0) -> int:
        if (flags, name) not in self.functions:
            self.functions.append((flags, name))
        return self.functions.index((flags, name))

    def add(self, time: int, kind: int, *fields: Value, thread: int = 1) -> None:
        first = (time, THREAD, (100 + thread, f"worker {thread}"))
        self.threads.setdefault(thread, [first]).append((time, kind, fields))

    def enter(self, time: int, name: str | bytes, flags: int = 0, thread: int = 1) -> None:
        self.add(time, ENTER, self.function(name, flags), thread=thread)

    def exit(self, *times: int, thread: int = 1) -> None:
        for time in times:
            self.add(time, EXIT, thread=thread)

    def tables(self) -> list[bytes]:
        return [
            chunk(PROGRAM, encoded("shop")),
            chunk(FUNCTIONS, b"".join(encoded(*function) for function in self.functions)),
            chunk(CLASSES, encoded(*self.classes)),
        ]

    def event_chunks(self) -> list[bytes]:
        chunks = []
        for thread, events in self.threads.items():
            for place, start in enumerate(range(0, len(events), self.events_per_chunk)):
                now = began = events[max(start - 1, 0)][0]
                payload = b""
                for time, kind, fields in events[start : start + self.events_per_chunk]:
                    payload += event(time - now, kind, *fields)
                    now = time
                chunks.append(chunk(EVENTS, payload, thread, place, START + began))
        return chunks

    def pack(self, chunks: list[bytes] | None = None, version: int = 1) -> bytes:
        body = b"".join(self.tables() + self.event_chunks() if chunks is None else chunks)
        end = 0 if self.end is None else START + self.end
        times = (self.ticks_per_second, START, end, 1_700_000_000 * 10**9)
        start = (b"TALONTRC", version, HEADER.size, self.flags, self.state, HEADER.size + len(body))
        return HEADER.pack(*start, *times, self.dropped, 4242, 0) + body


def sample(flags: int = HAS_VALUES | HAS_OBJECTS) -> Trace:
    """A trace with every kind of event: two threads, a task that moves between them, values and objects."""
    trace = Trace(flags=flags, end=1000, classes=["Shop.Till", "Shop.Coin"], events_per_chunk=4)
    trace.enter(0, "Shop.main()")
    trace.enter(100, "Shop.Till.price(_:)")
    trace.add(100, ARGUMENTS, "3")
    trace.add(110, ALLOCATE, 0, 16)
    trace.add(120, ALLOCATE, 1, 32)
    trace.add(200, RESULT, '"a && <b>"')
    trace.exit(200)
    trace.add(300, ASYNC_ENTER, 1, trace.function("Shop.fetch()", ASYNC))
    trace.exit(400)
    trace.add(500, TASK, 1, thread=2)
    trace.enter(500, "Shop.Till.price(_:)", thread=2)
    trace.add(510, FREE, 32, thread=2)
    trace.add(550, THROWN, "Shop.Refusal()", thread=2)
    trace.exit(550, thread=2)
    trace.add(800, ASYNC_EXIT, 1, thread=2)
    trace.add(900, THREAD_END, thread=2)
    return trace


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(sample().pack())
