"""Inlined, cloned, merged and folded code: a hook fires on every call, or Talon says which it cannot reach."""

import json
from collections import Counter

import pytest
from harness import TARGET, TOOLCHAIN, corpus, swift_library, talon, tool, using
from scenario import passes, program, sources

FOLD = ["-use-ld=lld", "-Xfrontend", "-function-sections", "-Xlinker", "--icf=all"]


def optimised(*flags):
    return program("-O", *flags, *sources("Optimised"))


@pytest.mark.parametrize("flags", [[], ["-g"], FOLD], ids=["plain", "debug information", "folded"])
def test_calls_are_reached_or_named(flags):
    passes(optimised(*flags), *flags)


@pytest.mark.skipif(TARGET not in ("swift-6.0", "arm64"), reason="newer compilers ignore -enable-spec-devirt")
def test_a_chain_of_isa_checks_reaches_the_hook():
    app = program("-O", "-Xfrontend", "-enable-spec-devirt", *sources("Linked"))
    listing = tool(TOOLCHAIN / "bin/llvm-objdump", "--disassemble-symbols=$s3App5shineySSAA4LampCF", app).stdout
    assert "<$s3App4LampC5lightySSSiF>" in listing
    passes(app)


def routes(binary, method):
    report = json.loads(talon("explain", "--json", binary, method).stdout)
    return report["reach"], report["routes"]


def test_explain_names_each_caller_that_inlined_a_method():
    reach, found = routes(optimised("-g"), "App.Cart.small(_:)")
    assert reach == "missed"
    assert {route["kind"] for route in found if route["reach"] == "reached"} == {"vtable", "direct"}
    [copy] = [route for route in found if route["caller"] == "App.checkout(_:)"]
    source = sources("Optimised")[0]
    assert (copy["kind"], copy["reach"], copy["file"]) == ("inlined", "missed", str(source))
    assert "cart.small(n)" in source.read_text().splitlines()[copy["line"] - 1]


def test_explain_doubts_optimised_code_only_without_debug_information():
    assert routes(optimised("-g"), "App.Cart.chained(_:)")[0] == "reached"
    text = talon("explain", optimised(), "App.Cart.chained(_:)").stdout
    assert "inlined copies cannot be ruled out" in text and "talon flags" in text


def test_explain_says_that_a_method_was_deleted():
    reach, found = routes(optimised(), "App.Hidden.unused()")
    assert reach == "missed" and "optimiser" in found[0]["description"]


def test_explain_suggests_the_nearest_name():
    result = talon("explain", optimised(), "App.Cart.smal(_:)", check=False)
    assert result.returncode == 1 and "App.Cart.small(_:)" in result.stderr


@pytest.mark.parametrize("name", ["swiftlint-macos-arm64", "ExpoModulesCore-ios-arm64"])
def test_the_planner_finds_the_routes_of_methods_from_apples_compiler(name):
    binary = corpus(name)
    if not binary:
        pytest.skip("the corpus of Mach-O files is absent")
    types = json.loads(talon("dump", "--json", binary).stdout)["types"]
    methods = [method for each in types if each["kind"] == "class" for method in each["methods"]]
    uses = Counter(method["name"] for method in methods)
    unique = [method for method in methods if uses[method["name"]] == 1 and "deleted" not in method["traits"]]
    for dispatch in ("vtable", "objc"):
        chosen = [method for method in unique if dispatch in method["dispatch"] and method["name"].endswith(")")]
        assert chosen or dispatch == "objc"
        for method in chosen[:: len(chosen) // 5 + 1]:
            assert dispatch in {route["kind"] for route in routes(binary, method["name"])[1]}, method["name"]


def test_flags_come_in_both_spellings():
    result = talon("flags", "Shop")
    flags = result.stdout.split()
    assert all(f'"{flag}"' in result.stderr for flag in flags)
    assert talon("flags", "--swiftpm", "Shop").stdout.split() == [word for f in flags for word in ("-Xswiftc", f)]
    assert talon("flags", "Sh op; rm", check=False).returncode == 1


def test_copies_in_a_client_module_are_found():
    library = swift_library("Small", "-O", *sources("Small"))
    passes(program("-O", *using(library), *sources("Client")))
