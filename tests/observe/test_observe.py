"""Observers from Swift, on a library built with and without optimisation."""

import json
from pathlib import Path

import pytest
from harness import IMPORT_TALON, LINK_TALON, TARGET, TOOLCHAIN, run, swift_library, swift_program, talon, tool, using

HERE = Path(__file__).parent


def scenario_with(*flags):
    shop = swift_library("Shop", *flags, HERE / "Shop.swift")
    program = swift_program("Watcher", HERE / "main.swift", *using(shop), *IMPORT_TALON)
    return lambda *arguments: run(program, *arguments).stdout.splitlines()


@pytest.fixture(scope="module", params=["-Onone", "-O"])
def scenario(request):
    return scenario_with(request.param)


def test_callbacks_see_self_arguments_results_and_errors(scenario):
    assert scenario("values") == [
        "-> Shop.Till.price(_:) 1 [3]",
        "<- Shop.Till.price(_:) 31",
        '-> Shop.Till.label(for:loud:) 1 ["tea", true]',
        "<- Shop.Till.label(for:loud:) TEA",
        "-> Shop.Till.four(_:) 1 [1]",
        "<- Shop.Till.four(_:) Four(a: 1, b: 2, c: 3, d: 4)",
        '-> Shop.Till.many(_:_:_:_:_:_:_:_:_:_:) 1 [1, 2, 3, 4, 5, 6, 7, 8, 9, "abc"]',
        "<- Shop.Till.many(_:_:_:_:_:_:_:_:_:_:) 1234567893",
        "-> Shop.Till.echo(_:) 1 [2.5]",
        "<- Shop.Till.echo(_:) 2.5",
        "-> Shop.Till.bump(_:) 1 [4]",
        "<- Shop.Till.bump(_:) ()",
        "-> Shop.Till.open(at:) 1 [3]",
        "<- Shop.Till.open(at:) threw closed(3)",
        "-> Shop.Till.make() -1 []",
        "<- Shop.Till.make() 5",
    ]


def test_every_way_of_passing_is_undisturbed(scenario):
    [line] = scenario("undisturbed")
    assert line.startswith("true [Shop.Four(a: 1, b: 2, c: 3, d: 4), (8.0, 4.0, 2.0, 1.0)")


def test_a_mutating_method_shows_self_before_and_after(scenario):
    assert scenario("struct") == ["0", "5"]


def test_an_observer_of_one_object_ignores_the_others(scenario):
    assert scenario("one object") == ["-> Shop.Till.price(_:) 1 [1]", "<- Shop.Till.price(_:) 11", "12 11"]


def test_an_inherited_method_fires_for_the_named_subclass_alone(scenario):
    assert scenario("subclass") == ["-> Shop.Till.price(_:) 2 [1]", "<- Shop.Till.price(_:) 12", "[11, 12]"]


def test_observers_stack_with_a_replacement(scenario):
    entered = "-> Shop.Till.price(_:) 1 [1]"
    assert scenario("stacked") == [entered, entered, "<- Shop.Till.price(_:) 11", "<- Shop.Till.price(_:) 1011", "1011"]


def test_an_observer_may_call_what_it_observes(scenario):
    assert scenario("recursion") == ["saw 21", "11"]


def test_a_modify_lasts_until_the_access_ends(scenario):
    name = "Shop.Till.total.modify"
    assert scenario("modify") == [f"{name} 0", "inside", f"{name} 101", f"{name} 101"]


def test_an_async_call_is_one_call(scenario):
    assert scenario("async") == [
        "-> Shop.Till.fetch(_:) 1 [2]",
        "-> Shop.Till.price(_:) 1 [2]",
        "<- Shop.Till.price(_:) 21",
        "<- Shop.Till.fetch(_:) 21",
        "21",
        "-> Shop.Till.fetch(_:) 1 [-1]",
        "<- Shop.Till.fetch(_:) threw closed(-1)",
    ]


def test_clones_and_both_entries_of_an_init_fire_once(scenario):
    call = ["-> Shop.twice(_:unused:)", "<- Shop.twice(_:unused:)"]
    assert scenario("clones") == [*call, *call, "made 8", "made 9", "4 6 8 9"]


def test_an_argument_that_the_caller_left_out_is_an_error():
    lines = scenario_with("-O", "-Xllvm", "-sil-disable-pass=function-signature-opts")("ignored")
    assert "ignores this argument" in lines[0] and lines[1:] == ["hello 2"]


def test_the_scoped_form_removes_and_releases_on_a_throw(scenario):
    assert scenario("scoped") == ["Witness", "released", "closed(1)", "10"]


def test_mistakes_are_explained(scenario):
    name, pattern, callbacks, index, cast, early = scenario("errors")
    assert name.startswith("notFound") and "Shop.Till.price(_:)" in name
    assert pattern.startswith("notFound no function matches 'Shop.Til.*'") and "Shop.Till." in pattern
    assert "give a `before` or an `after`" in callbacks
    assert "no argument 1" in index
    assert "Swift.Int" in cast and "Swift.String" in cast
    assert "no result yet" in early


def test_tracing_starts_and_stops_from_swift(scenario, tmp_path):
    traces = [tmp_path / "first.trace", tmp_path / "zweite Spur ü.trace"]
    first, second, stopped = scenario("trace", *traces)
    assert "first.trace already" in first and "ü.trace already" in second and "not being traced" in stopped
    for trace in traces:
        functions = json.loads(talon("report", trace, "--json").stdout)["functions"]
        assert {row["name"]: row["calls"] for row in functions} == {"Shop.Till.price(_:)": 2}


@pytest.mark.skipif(TARGET != "native", reason="only this machine has a C++ library to build with")
@pytest.mark.parametrize("mode", ["-Onone", "-O"])
def test_a_cxx_exception_passes_through_and_ends_the_calls(mode, tmp_path):
    relay = swift_library("Relay", mode, HERE / "Relay.swift")
    frames = ["-O0"] if mode == "-Onone" else ["-O2", "-fomit-frame-pointer"]
    tool(TOOLCHAIN / "bin/clang++", *frames, HERE / "throw.cpp", *using(relay), *LINK_TALON, "-o", tmp_path / "throw")
    assert run(tmp_path / "throw").stdout == f"{700 + sum(range(100)) + 27} 1 2\n"
