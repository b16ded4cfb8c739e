"""`talon run` and `talon trace` on a Swift program that uses an Objective-C library."""

import json
import re
from pathlib import Path

import pytest
from harness import CC, cc, swift_program, talon, tool, using

HERE = Path(__file__).parent
PRICE, TAX = "-[Till price:rate:]", "-[Till tax]"


def library(path, *flags):
    runtime = ["-fobjc-runtime=gcc"] if "clang" in tool(*CC, "--version").stdout else []
    return cc(path, "-shared", "-fPIC", *runtime, HERE / "till.m", *flags, "-lgnustep-base", "-l:libobjc.so.4")


@pytest.fixture(scope="module")
def till(tmp_path_factory):
    return library(tmp_path_factory.mktemp("objc") / "libtill.so")


@pytest.fixture(scope="module")
def app(till):
    return swift_program("App", HERE / "App.swift", *using(till))


def calls(trace):
    return {row["name"]: row["calls"] for row in json.loads(talon("report", trace, "--json").stdout)["functions"]}


def test_run_installs_an_objective_c_hook_class(app, till, tmp_path):
    patch = library(tmp_path / "libpatch.so", "-DPATCH", till)
    assert talon("run", "--patch", patch, "--replace", "Generous", "--", app).stdout == "7\n"


def test_messages_are_traced_among_swift_calls_with_their_values(app, tmp_path):
    out = tmp_path / "trace"
    assert (
        talon("trace", "-o", out, "--args", "--match", "-[Till *]", "--match", "App.shop()", "--", app).stdout == "8\n"
    )
    assert calls(out) == {"App.shop()": 1, PRICE: 1, TAX: 1}
    tree = talon("report", out, "--tree").stdout
    for line in r"price:rate:\] with self: 0x\w+, 4, 2.5 {", r"tax\] with self: 0x\w+ -> -2", r"price:rate:\] -> 8":
        assert re.search(line, tree)


def test_patterns_of_messages_alone_trace_no_swift_and_can_skip(app, tmp_path):
    talon("trace", "-o", tmp_path / "trace", "--match", "-[T*ll *]", "--match", PRICE, "--skip", TAX, "--", app)
    assert calls(tmp_path / "trace") == {PRICE: 1}


def test_an_unknown_selector_stops_the_start(app, tmp_path):
    result = talon("trace", "-o", tmp_path / "trace", "--match", "-[Till tux]", "--", app, check=False)
    assert (result.returncode, result.stdout) == (125, "")
    assert "Till has no instance method tux; did you mean tax" in result.stderr
