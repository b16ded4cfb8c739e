"""The figures of `talon report`, on traces whose every time is known."""

import json
import random
import struct
from collections import Counter

import harness
import pytest
import tracefile as t


@pytest.fixture
def figures(report):
    def of(trace):
        functions = json.loads(report(trace, "--json").stdout)["functions"]
        return {row["name"]: (row["calls"], row["totalNs"], row["selfNs"]) for row in functions}

    return of


def test_the_table(report):
    trace = t.sample(t.HAS_OBJECTS)
    untraced = t.chunk(t.UNTRACED, t.encoded("Shop.tiny()", "too short"))
    assert report(trace.pack([*trace.tables(), *trace.event_chunks(), untraced])).stdout == (
        "Calls      Total       Self  Function\n"
        "    1     500 ns     450 ns  Shop.fetch()\n"
        "    1     400 ns     300 ns  Shop.main()\n"
        "    2     150 ns     150 ns  Shop.Till.price(_:)\n"
        "\n"
        "Allocated      Freed       Live  Class\n"
        "        1          0          1  Shop.Till\n"
        "        1          1          0  Shop.Coin\n"
        "\n"
        "Alive at the end:\n"
        "\n"
        "1 Shop.Till made in Shop.Till.price(_:)\n"
        "    called by Shop.main()\n"
        "\n"
        "Not traced:\n"
        "  Shop.tiny(): too short\n"
    )
    assert report(t.sample(0), "--sort", "calls", "--limit", "1").stdout.endswith("price(_:)\nand 2 more\n")


def test_the_tree_hangs_a_tasks_calls_under_it(report):
    assert report(t.sample(0), "--tree").stdout == (
        "Calls      Total       Self  Function\n"
        "    1     500 ns     450 ns  Shop.fetch()\n"
        "    1      50 ns      50 ns    Shop.Till.price(_:)\n"
        "    1     400 ns     300 ns  Shop.main()\n"
        "    1     100 ns     100 ns    Shop.Till.price(_:)\n"
    )


def test_a_tree_with_values_shows_each_call(report):
    assert report(t.sample(), "--tree").stdout == (
        "     Time  On          Call\n"
        "           thread 1    Shop.main() {\n"
        '   100 ns  thread 1      Shop.Till.price(_:) with 3 -> "a && <b>"\n'
        "           task 1      Shop.fetch() {\n"
        "   400 ns  thread 1    } Shop.main()\n"
        "    50 ns  thread 2      Shop.Till.price(_:) threw Shop.Refusal()\n"
        "   500 ns  task 1      } Shop.fetch()\n"
    )


def test_json(report):
    result = json.loads(report(t.sample(), "--json").stdout)
    assert result["objects"][0] == {"class": "Shop.Till", "allocated": 1, "freed": 0, "live": 1}
    assert result["liveObjects"] == [
        {"class": "Shop.Till", "live": 1, "madeIn": ["Shop.Till.price(_:)", "Shop.main()"]}
    ]
    assert (result["program"], result["durationNs"], result["dropped"], result["incomplete"]) == ("shop", 1000, 0, None)
    where = {"name": "Shop.Till.price(_:)", "thread": 1, "depth": 2}
    assert result["values"] == [
        {**where, "timeNs": 100, "arguments": "3"},
        {**where, "timeNs": 200, "result": '"a && <b>"'},
        {**where, "timeNs": 550, "thread": 2, "thrown": "Shop.Refusal()"},
    ]


def test_thunks_clones_and_closures_are_not_calls_of_their_own(report, figures):
    trace = t.Trace(flags=t.HAS_VALUES)
    trace.enter(0, "f")
    trace.enter(10, "f", 2 * t.STAGE)
    trace.add(10, t.ARGUMENTS, "1")
    trace.enter(20, "map")
    trace.enter(30, "f", t.PART)
    trace.enter(40, "f", 2 * t.STAGE)
    trace.exit(50, 60, 70)
    trace.add(80, t.RESULT, "2")
    trace.exit(80, 90)
    assert figures(trace) == {"f": (2, 90, 70), "map": (1, 50, 20)}
    lines = [line[23:] for line in report(trace, "--calls").stdout.splitlines()[1:]]
    assert lines == ["f with 1 {", "  map {", "    part of f {", "      f", "    } f", "  } map", "} f -> 2"]


def test_open_calls_last_until_the_trace_or_their_thread_ends(report, figures):
    trace = t.Trace(state=t.RECORDING, end=500, ticks_per_second=10**8)
    trace.exit(0)
    trace.enter(100, "waits")
    trace.add(150, t.ASYNC_ENTER, 1, trace.function("sleeps", t.ASYNC))
    trace.enter(200, "quits", thread=2)
    trace.add(250, t.THREAD_END, thread=2)
    assert figures(trace) == {"waits": (1, 4000, 4000), "sleeps": (1, 3500, 3500), "quits": (1, 500, 500)}
    listed = report(trace, "--calls")
    assert listed.stdout.count("did not return") == 3
    assert "the program crashed or was killed" in listed.stderr


def test_totals_add_up_across_chunks(report, figures):
    trace = t.Trace(
        flags=t.HAS_TOTALS | t.HAS_OBJECTS, end=1000, classes=["Till"], functions=[(0, "f"), (t.PART, "f"), (0, "g")]
    )
    rows = struct.pack("<12Q", 3, 90, 40, 0, 0, 0, 5, 0, 1, 0, 7, t.START + 400)
    data = trace.pack(
        [*trace.tables(), *[t.chunk(t.FUNCTION_TOTALS, rows), t.chunk(t.CLASS_TOTALS, struct.pack("<2Q", 5, 2))] * 2]
    )
    assert figures(data) == {"f": (6, 180, 90), "g": (2, 1200, 14)}
    assert json.loads(report(data, "--json").stdout)["objects"] == [
        {"class": "Till", "allocated": 10, "freed": 4, "live": 6}
    ]
    refused = report(data, "--flame", "out.svg", check=False)
    assert refused.returncode == 1 and "holds only totals" in refused.stderr


class Model:
    """Makes a random trace, and keeps each call's figures the plain way: by its start, its end and its callers."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.trace = t.Trace(flags=t.HAS_OBJECTS, classes=["Till"], events_per_chunk=self.random.choice([3, 50, 1000]))
        self.calls, self.total, self.own = Counter(), Counter(), Counter()
        self.now = self.tasks = 0
        self.live = set()

    def add(self, thread, kind, *fields):
        self.now += self.random.choice([1, 7, 4095, 4096, 40000])
        self.trace.add(self.now, kind, *fields, thread=thread)

    def finish(self, name, callers, start, inner):
        self.calls[name] += 1
        self.total[name] += 0 if name in callers else self.now - start
        self.own[name] += self.now - start - inner
        return self.now - start

    def call(self, thread, callers):
        name = f"f{self.random.randrange(5)}"
        self.add(thread, t.ENTER, self.trace.function(name))
        start = self.now
        address = self.random.randrange(4)
        self.add(thread, *((t.FREE,) if address in self.live else (t.ALLOCATE, 0)), address)
        self.live ^= {address}
        inner = sum(self.call(thread, [*callers, name]) for _ in range(self.random.randrange(3) * (len(callers) < 7)))
        if self.tasks < 12 and self.random.random() < 0.05:  # a run loop, whose tasks are not its callees
            self.task([thread])
        self.add(thread, t.EXIT)
        return self.finish(name, callers, start, inner)

    def task(self, threads):
        self.tasks += 1
        self.async_call(self.tasks, threads, [])

    def async_call(self, task, threads, callers):
        name = f"a{self.random.randrange(3)}"
        self.add(self.random.choice(threads), t.ASYNC_ENTER, task, self.trace.function(name, t.ASYNC))
        start, inner = self.now, 0
        for _ in range(self.random.randrange(3)):
            thread = self.random.choice(threads)
            self.add(thread, t.TASK, task)
            inner += self.call(thread, [*callers, name])
            self.add(thread, t.TASK, 0)
            if len(callers) < 3:
                inner += self.async_call(task, threads, [*callers, name])
        self.add(self.random.choice(threads), t.ASYNC_EXIT, task)
        return self.finish(name, callers, start, inner)


@pytest.mark.parametrize("seed", range(200 if harness.FULL_SCALE else 6))
def test_random_programs_against_a_model(report, figures, seed):
    model = Model(seed)
    for _ in range(8):
        model.call(model.random.randrange(1, 5), [])
        model.task([1, 2, 3, 4])
    chunks = model.trace.tables() + model.trace.event_chunks()
    model.random.shuffle(chunks)
    data = model.trace.pack(chunks)
    assert figures(data) == {name: (calls, model.total[name], model.own[name]) for name, calls in model.calls.items()}
    assert json.loads(report(data, "--json").stdout)["objects"][0]["live"] == len(model.live)


def test_of_two_chunks_in_one_place_the_fuller_counts(figures):
    trace = t.Trace(functions=[(0, "f")])
    call = t.event(1, t.ENTER, 0) + t.event(2, t.EXIT)
    chunks = [t.chunk(t.EVENTS, call * copies, stream=1, ticks=t.START) for copies in (1, 3, 2)]
    assert figures(trace.pack([*chunks, t.chunk(99, b"unknown"), *trace.tables()])) == {"f": (3, 6, 6)}


@pytest.mark.parametrize("form", [[], ["--tree"], ["--calls"], ["--flame", "out"], ["--pprof", "out"]])
def test_deep_recursion_gives_output_of_linear_size(report, tmp_path, form):
    depth = 30000
    trace = t.Trace(functions=[(0, "f")])
    events = t.event(1, t.ENTER, 0) * depth + t.event(1, t.EXIT) * depth
    printed = report(trace.pack([*trace.tables(), t.chunk(t.EVENTS, events, stream=1)]), *form).stdout
    assert 0 < (len(printed) or (tmp_path / "out").stat().st_size) < 300 * depth
    assert form or "30,000    60.0 us    60.0 us  f" in printed
