"""`talon trace` on a program that knows nothing of Talon."""

import json
import os
import re
import resource
import signal
from pathlib import Path

import pytest
from events import ARGUMENTS, RESULT, THROWN, Trace
from harness import EMULATOR, TARGET, run, stripped, swift_library, swift_program, talon

HERE = Path(__file__).parent
PRICE, CHECKOUT, PERFORM = "App.Till.price(_:)", "App.Till.checkout(_:)", "App.Till.perform(_:)"
FETCH, ORDER = "App.Till.fetch(_:)", "App.Till.order(_:)"
MILLISECOND = 1_000_000


def build(mode):
    return swift_program("App", mode, "-g", "-parse-as-library", HERE / "App.swift")


@pytest.fixture(scope="module", params=["-Onone", "-O"])
def app(request):
    return build(request.param)


@pytest.fixture(scope="module")
def fast():
    return build("-O")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "a trace ü.trace"


def trace(out, *words, **options):
    return talon("trace", "-o", out, *words, **options)


def report(out):
    return json.loads(talon("report", out, "--json").stdout)


def rows(out):
    return {row["name"]: row for row in report(out)["functions"]}


@pytest.mark.parametrize("mode", [[], ["--totals"]])
def test_each_call_counts_once_under_its_source_name(app, out, mode):
    result = trace(out, *mode, "--", app, "calls", 8, check=False)
    assert (result.returncode, result.stdout) == (3, "30 16 3 4 40\n")
    table = rows(out)
    expected = {PRICE: 3, CHECKOUT: 1, "App.twice(_:)": 1, "App.Item.cost()": 1, "App.Till.depth(_:)": 5}
    expected |= {"Swift.Int.halved()": 1, "App.Till.init()": 1}
    assert {name: table[name]["calls"] for name in expected} == expected
    assert [name for name in table if not name.startswith("App")] == ["Swift.Int.halved()"]
    assert 30 * MILLISECOND <= table["App.Till.nap()"]["selfNs"] == table["App.Till.nap()"]["totalNs"]
    assert table[CHECKOUT]["totalNs"] == pytest.approx(table[CHECKOUT]["selfNs"] + table[PRICE]["totalNs"], abs=3)
    assert report(out)["dropped"] == 0 and out.stat().st_mode & 0o777 == 0o600
    assert out.name in result.stderr and [path.name for path in out.parent.iterdir()] == [out.name]


def test_patterns_choose_and_leave_out(fast, out):
    trace(out, "--match", "App.Till.*", "--match", "Swift.print*", "--skip", "*.price*", "--", fast, "many", 3)
    names = set(rows(out))
    assert {CHECKOUT, "Swift.print(_:separator:terminator:)"} <= names and PRICE not in names


def test_everything_can_be_traced(fast, out):
    assert trace(out, "--match", "*", "--", fast, "async").stdout == "70 30\n"
    assert rows(out)[FETCH]["calls"] == 4


@pytest.mark.parametrize("option", ["--match", "--skip"])
def test_a_pattern_that_fits_nothing_stops_all_and_spares_the_old_trace(fast, out, option):
    out.write_text("old")
    result = trace(out, option, "App.Till.prize*", "--", fast, "many", 1, check=False)
    assert (result.returncode, result.stdout) == (125, "")
    assert "App.Till.prize*" in result.stderr and PRICE in result.stderr
    assert [path.read_text() for path in out.parent.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--max-size", "12 cats"], "500M"),
        (["--max-size", "99999999999T"], "500M"),
        (["--max-size", "10"], "at least"),
        (["--totals", "--args"], "leave one of them out"),
        (["-o", "{folder}"], "a folder"),
        (["-o", "{folder}/none/x"], "No such file"),
        (["-o", "{folder}/pipe"], "regular file"),
        (["-o", "{program}"], "the program itself"),
    ],
)
def test_bad_options_are_explained(fast, out, words, message):
    os.mkfifo(out.parent / "pipe")
    program = stripped(fast, out.parent)
    words = [word.format(folder=out.parent, program=program) for word in words]
    result = trace(out, *words, "--", program, "many", 1, check=False)
    assert (result.returncode, result.stdout) == (125, "") and message in result.stderr


def test_a_stripped_program_is_traced_through_its_metadata(fast, out):
    result = trace(out, "--", stripped(fast, out.parent), "many", 5)
    calls = {name: row["calls"] for name, row in rows(out).items() if re.fullmatch(r"App\.Till\.method#\d+", name)}
    assert sorted(calls.values()) == [1, 5] and "stripped" in result.stderr


@pytest.mark.skipif(TARGET != "native", reason="only this toolchain has a static runtime")
def test_so_is_one_that_has_the_runtime_linked_in(out):
    program = stripped(
        swift_program("App", "-O", "-static-stdlib", "-parse-as-library", HERE / "App.swift"), out.parent
    )
    assert trace(out, "--", program, "async").stdout == "70 30\n"
    assert [row["calls"] for name, row in rows(out).items() if name.startswith("App.Till.")].count(4) == 2


def test_inlined_functions_are_listed_as_not_traced(fast, out):
    result = trace(out, "--", fast, "many", 1)
    assert "inlined" in Trace(out).untraced["App.symbol(_:in:)"] and "inlined" in result.stderr


@pytest.mark.parametrize("words", [[], ["--later", "--match", "Plugin.*"]])
def test_libraries_loaded_later_are_traced(fast, out, words):
    plugin = swift_library("Plugin", HERE / "Plugin.swift")
    assert trace(out, *words, "--", fast, "plugin", plugin).stdout == "42\n"
    assert rows(out)["Plugin.answer(_:)"]["calls"] == 2


def test_an_async_call_is_one_call_with_its_callees_beneath_it(app, out):
    assert trace(out, "--match", "App.Till.*", "--skip", "*init*", "--", app, "async").stdout == "70 30\n"
    recorded = Trace(out)
    stacks = {stack: count for stack, count in recorded.stacks.items() if stack[0] == ORDER}
    assert stacks == {(ORDER,): 2, (ORDER, FETCH): 4, (ORDER, FETCH, PRICE): 4} and not recorded.open
    assert rows(out)[FETCH]["totalNs"] >= 4 * 30 * MILLISECOND


def test_totals_of_async_calls_take_in_their_suspensions(fast, out):
    trace(out, "--totals", "--", fast, "async")
    table = rows(out)
    assert (table[ORDER]["calls"], table[FETCH]["calls"], table[PRICE]["calls"]) == (2, 4, 4)
    assert table[ORDER]["totalNs"] > table[FETCH]["totalNs"] >= 4 * 30 * MILLISECOND
    assert table[ORDER]["totalNs"] == pytest.approx(table[ORDER]["selfNs"] + table[FETCH]["totalNs"], abs=3)


def test_values_are_recorded_only_on_request(app, out):
    trace(out, "--", app, "values")
    assert b"fifteen" not in out.read_bytes()
    trace(out, "--args", "--match", "*.sell*", "--match", FETCH, "--", app, "values")
    values = [(kind, re.sub(r"0x\w+", "0x", text)) for _, kind, text in Trace(out).values]
    name = r'"a \"long\" name, past fifteen bytes"'
    assert values == [
        (ARGUMENTS, f'self: App.Till@0x, Item(name: {name}, weight: 1.5), tags: ["é"], at: 10'),
        (RESULT, "(false, 1.5)"),
        (ARGUMENTS, 'self: App.Till@0x, Item(name: "tea", weight: nil), tags: [], at: 3'),
        (THROWN, "Refusal.closed(hour: 3)"),
        (ARGUMENTS, "self: App.Till@0x, 4"),
        (RESULT, "40"),
    ]


def test_a_nil_within_an_optional_is_not_shown_as_nil(app, out):
    trace(out, "--args", "--match", "*.choose*", "--", app, "optionals")
    arguments, result = (text for _, _, text in Trace(out).values)
    assert arguments.endswith(", nil, Optional(nil), 2") and result == "Optional(nil)"


@pytest.mark.parametrize("mode", [[], ["--totals"]])
def test_objects_are_counted_by_class(app, out, mode):
    result = trace(out, "--objects", *mode, "--", app, "objects")
    [till] = [row for row in report(out)["objects"] if row["class"] == "App.Till"]
    assert (till["allocated"], till["freed"], till["live"]) == (13, 11, 2)
    assert "App.Till" in result.stderr and (mode or "App.leak()" in result.stderr)


@pytest.mark.parametrize("mode", [[], ["--totals"]])
def test_threads_that_end_lose_nothing(fast, out, mode):
    trace(out, *mode, "--", fast, "threads", 5)
    table = rows(out)
    assert (table[PRICE]["calls"], table[PERFORM]["calls"]) == (20 * 20_000, 1)
    assert out.stat().st_size < (8 * 20 * 20_000 if not mode else 200_000)


def test_a_call_takes_under_eight_bytes_and_totals_take_none(fast, out):
    def size(count, *mode):
        trace(out, *mode, "--", fast, "many", count)
        return out.stat().st_size

    assert EMULATOR or size(1_000_000) < 8 * 1_000_000
    assert size(1, "--totals") == size(1_000_000, "--totals")


def test_deep_recursion_fits_the_stack_that_it_did(app, out):
    assert trace(out, "--", app, "deep", 50_000).stdout == run(app, "deep", 50_000).stdout
    assert rows(out)["App.Till.depth(_:)"]["calls"] == 50_001


@pytest.mark.parametrize("mode", [[], ["--totals"], ["--args"]])
def test_a_loop_of_tail_calls_runs_in_constant_space(fast, out, mode):
    assert trace(out, *mode, "--", fast, "tail", 20_001).stdout == "8\n"
    assert rows(out)["App.Till.pong(_:)"]["calls"] == 10_001
    assert max(map(len, Trace(out).stacks), default=0) < 500


@pytest.mark.parametrize("mode", [[], ["--totals"]])
def test_a_killed_program_leaves_all_that_it_did(fast, out, mode):
    result = trace(out, *mode, "--", fast, "kill", check=False)
    assert result.returncode == -signal.SIGKILL and "signal" in result.stderr
    table = rows(out)
    assert table[PRICE]["calls"] == 30_000 and table[PERFORM]["totalNs"] >= 50 * MILLISECOND


def test_a_crash_leaves_the_trace_and_the_backtrace_whole(out):
    def frames(result):
        crashed = re.search(r"^Thread .* crashed:\n\n(.+\n)*", result.stderr, re.MULTILINE)
        names = re.findall(r"0x\w+ (.*?) \+ \d+ in ", crashed[0] if crashed else "")
        return [name for name in names if not name.startswith("tl_wrap_")]

    app = build("-Onone")
    options = {"check": False, "env": {**os.environ, "SWIFT_BACKTRACE": "enable=yes,interactive=no,color=no"}}
    if EMULATOR:
        options["env"]["SWIFT_BACKTRACE"] = "enable=no"
    plain, traced = run(app, "crash", **options), trace(out, "--", app, "crash", **options)
    assert traced.returncode == plain.returncode < 0
    recorded = Trace(out)
    assert recorded.entries(PRICE) == 30_000 and any(PERFORM in stack for stack in recorded.open)
    if not frames(plain):
        pytest.skip("the trace is whole; this target prints no backtrace to compare")
    assert "Till.perform(_:)" in frames(plain) and frames(traced) == frames(plain)


def test_a_forked_child_stays_out_of_the_trace(fast, out):
    assert trace(out, "--", fast, "fork").stdout == "0\n"
    assert Trace(out).entries(PRICE) == 3


def test_a_program_that_reuses_every_descriptor_keeps_its_files_and_its_trace(fast, out):
    victim = out.parent / "victim"
    talon("trace", "-o", out.name, "--", fast, "daemon", victim, cwd=out.parent)
    assert victim.read_bytes() == b"" and rows(out)[PRICE]["calls"] == 50_000


def limit_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [(["--max-size", "290K"], {}, "size limit"), ([], {"preexec_fn": limit_files}, "File too large")],
)
def test_a_file_that_cannot_grow_stops_the_tracing_alone(fast, out, words, options, message):
    result = trace(out, *words, "--", fast, "many", 200_000, **options)
    assert result.stdout == "199999000000\n" and message in result.stderr and out.stat().st_size <= 300_000
    recorded = rows(out)[PRICE]["calls"]
    assert recorded > 10_000 and 200_000 <= recorded + report(out)["dropped"] <= 200_010
