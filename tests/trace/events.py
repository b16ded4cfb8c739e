"""A reader of traces that follows docs/trace-format.md and shares nothing with the library, to check the recorder."""

import struct
from collections import Counter, defaultdict

FIELDS = {0: "n", 1: "", 2: "ns", 3: "", 4: "nn", 5: "n", 6: "n", 7: "s", 8: "s", 9: "s", 10: "nn", 11: "n"}
ENTER, EXIT, THREAD, THREAD_END, ASYNC_ENTER, ASYNC_EXIT, TASK, ARGUMENTS, RESULT, THROWN = range(10)


class Bytes:
    def __init__(self, data):
        self.data, self.at = data, 0

    def __bool__(self):
        return self.at < len(self.data)

    def take(self, size):
        self.at += size
        assert self.at <= len(self.data)
        return self.data[self.at - size : self.at]

    def number(self):
        byte = self.take(1)[0]
        return byte if byte < 0x80 else byte & 0x7F | self.number() << 7

    def string(self):
        return self.take(self.number()).decode()


def decode(payload, time):
    while payload:
        first = payload.data[payload.at]
        if first & 1 == 0:
            time += int.from_bytes(payload.take(2), "little") >> 1
            yield time, EXIT, ()
        elif first & 3 == 1:
            word = int.from_bytes(payload.take(4), "little")
            time += word >> 2 & 0xFFF
            yield time, ENTER, (word >> 14,)
        else:
            kind = payload.take(1)[0] >> 2
            time += payload.number()
            yield time, kind, [payload.number() if field == "n" else payload.string() for field in FIELDS[kind]]


class Trace:
    """`stacks` counts the entries of each stack of names; `values` lists (name, kind, text); `open` is what is left."""

    def __init__(self, path):
        data = path.read_bytes()
        magic, version, at, _, self.state, length, *_, self.dropped = struct.unpack_from("<8sIIIIQQQQQQ", data)
        assert (magic, version) == (b"TALONTRC", 1) and length <= len(data)
        self.names, self.untraced, chunks = [], {}, defaultdict(dict)
        while at < length:
            kind, size, used, stream, first, _, ticks = struct.unpack_from("<6IQ", data, at)
            payload = Bytes(data[at + 32 : at + 32 + used])
            at += 32 + size
            assert kind != 2 or first == len(self.names)
            while kind == 2 and payload:
                payload.number()
                self.names.append(payload.string())
            while kind == 4 and payload:
                name = payload.string()
                self.untraced[name] = payload.string()
            if kind == 5 and used:
                chunks[stream][first] = (payload, ticks)
        self.threads = len(chunks)
        events = [(*e, s) for s, parts in chunks.items() for n in range(len(parts)) for e in decode(*parts[n])]
        self.replay(sorted(events, key=lambda event: event[0]))

    def replay(self, events):
        self.stacks, self.values = Counter(), []
        threads, tasks, owner, entered, outcome = defaultdict(list), defaultdict(list), {}, {}, {}
        for _, kind, fields, thread in events:
            stack = tasks[fields[0]] if kind in (ASYNC_ENTER, ASYNC_EXIT) else threads[thread]
            if kind in (ENTER, ASYNC_ENTER):
                task, depth = owner.get(thread, (0, 0))
                callers = tasks[task] if kind == ENTER and task and depth == len(stack) else stack
                entered[thread] = self.names[fields[-1]]
                stack.append((*(callers[-1] if callers else ()), entered[thread]))
                self.stacks[stack[-1]] += 1
            elif kind in (EXIT, ASYNC_EXIT):
                name = stack.pop()[-1]
                self.values += [(name, *outcome.pop(thread))] if thread in outcome else []
            elif kind == TASK:
                owner[thread] = (fields[0], len(stack))
            elif kind == ARGUMENTS:
                self.values.append((entered[thread], kind, fields[0]))
            elif kind in (RESULT, THROWN):
                outcome[thread] = (kind, fields[0])
        self.open = [stack[-1] for stack in (*threads.values(), *tasks.values()) if stack]

    def entries(self, name):
        return sum(count for stack, count in self.stacks.items() if stack[-1] == name)
