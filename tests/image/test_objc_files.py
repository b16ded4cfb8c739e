"""Objective-C metadata in files: a fixture whose source is known, and real apps against their own symbols."""

import re
import struct

import lief
import pytest
from harness import TOOLCHAIN, tool
from probing import CORPUS, llvm, probe, real, symbols, views

VIEW, FANCY, MODEL = "_TtC4Demo8MyUIView", "_TtC4Demo5Fancy", "_TtC4Demo5Model"


def containers(file, *arch):
    """From (kind, name, base) to the rows of its members, each by its kind and name."""
    found = {}
    for kind, name, *rest in probe("objc", file, *arch):
        assert kind != "problem"
        if kind in ("class", "category", "protocol"):
            members = found.setdefault((kind, name, rest[0]), {})
        else:
            members[kind, name] = rest
    return found


def methods(file, *arch):
    """From a class's name and a selector to the method's row. A category counts for the class that it extends."""
    return {
        (base if kind == "category" else name, selector): row
        for (kind, name, base), members in containers(file, *arch).items()
        for (sort, selector), row in members.items()
        if sort == "method" and kind != "protocol"
    }


BUILDS = {
    "arm64": lambda: views(),
    "x86_64-opcodes": lambda: views(arch="x86_64", link=["-no_fixup_chains"]),
    "relative-lists": lambda: views(link=["-fixup_chains", "-objc_relative_method_lists"]),
    "optimised": lambda: views("-O", "-g"),
}


@pytest.mark.parametrize("build", BUILDS)
def test_tells_overrides_from_objc_and_dynamic(build):
    found = methods(BUILDS[build]())
    expected = {
        (VIEW, "-foo"): "@objc",
        (VIEW, "+make"): "@objc",
        (VIEW, "-setOther:"): "@objc",
        (VIEW, "-sealed"): "@objc",
        (FANCY, "-foo"): "@objc",
        (MODEL, "-initWithView:"): "@objc",
        (MODEL, "-init"): "override",
        (VIEW, "-layoutSubviews"): "override",
        (VIEW, "-obscureMethod"): "override",
        (VIEW, "-init"): "override",
        (FANCY, "-bar"): "override",
        ("-", "-layoutSubviews"): "override",
        (MODEL, "-helloWorld"): "@objc dynamic",
        (MODEL, "-renamed:"): "@objc dynamic",
        # For these the file holds too little, and the answer must say so.
        (VIEW, "-bar"): "@objc dynamic or override",
        (VIEW, "-otherObscureMethod"): "@objc, @objc dynamic or override",
        (MODEL, "-neverCalled"): "@objc or @objc dynamic",
    }
    assert {key: found[key][2] for key in expected} == expected
    assert (VIEW, "-plain") not in found


@pytest.mark.parametrize("build", BUILDS)
def test_finds_the_trampoline_and_the_body(build):
    file = BUILDS[build]()
    at = {name: f"{address:x}" for address, name in symbols("defined", file)}
    found = methods(file)
    for key, symbol in {
        (VIEW, "-foo"): "$s4Demo8MyUIViewC3fooyyF",
        (VIEW, "-bar"): "$s4Demo8MyUIViewC3baryyF",
        (VIEW, "+make"): "$s4Demo8MyUIViewC4makeyyFZ",
        (MODEL, "-renamed:"): "$s4Demo5ModelC5addedyySo6UIViewCF",
        ("UIView", "-decorate"): "$sSo6UIViewC4DemoE8decorateyyF",
    }.items():
        _, trampoline, _, trampoline_symbol, body = found[key]
        assert (trampoline, trampoline_symbol, body) == (at[symbol + "To"], symbol + "To", at[symbol])


def test_a_stripped_file_gives_the_same_bodies_and_exposure(tmp_path):
    llvm("objcopy", "--strip-all", views(), tmp_path / "bare")
    whole, bare = methods(views()), methods(tmp_path / "bare")
    for key in (VIEW, "-foo"), (VIEW, "-layoutSubviews"), (FANCY, "-foo"), (MODEL, "-helloWorld"):
        assert bare[key] == [*whole[key][:3], "-", whole[key][4]]


def test_reads_ivars_properties_protocols_and_categories():
    found = containers(views())
    view = found["class", VIEW, "UIView"]
    assert view["ivar", "peer"] == ["8", "8"]
    assert view["ivar", "other"] == ["16", "8"]
    assert view["property", "peer"] == ['T@"NSObject",N,&,Vpeer']
    assert view["method", "-setPeer:"][0] == "v24@0:8@16"
    assert found["class", "-", "UIView"]["ivar", "content"][0] == "-1"
    assert ("adopts", "_TtP4Demo8Delegate_") in found["class", MODEL, "NSObject"]
    assert list(found["protocol", "_TtP4Demo8Delegate_", "-"]) == [("method", "-didFinish"), ("method", "?+mayStart")]
    assert list(found["category", "Demo", "UIView"]) == [("method", "-decorate")]
    assert ("class", FANCY, VIEW) in found


def test_a_damaged_list_costs_only_itself(tmp_path):
    data = bytearray(views().read_bytes())
    address = lief.parse(views()).get_symbol(f"__INSTANCE_METHODS_{FANCY}").value
    struct.pack_into("<I", data, address + 4, 0xFFFFFFF0)
    (tmp_path / "damaged").write_bytes(data)
    rows = probe("objc", tmp_path / "damaged")
    assert [row[1] for row in rows if row[0] == "problem"] == [
        f"the Objective-C method list at {address:#x} is damaged"
    ]
    assert {"-helloWorld", "-layoutSubviews"} <= {row[1] for row in rows}


@pytest.mark.parametrize(("name", "arch"), CORPUS)
def test_real_files_agree_with_their_symbols(name, arch):
    file = real(name)
    lines = [line for line in llvm("nm", f"--arch={arch}", file).splitlines() if line[17] in "tT"]
    rows = [row for row in probe("objc", file, arch) if row[0] in ("method", "problem")]
    assert all(row[0] == "method" for row in rows)
    implemented = {(int(row[3], 16), row[1]) for row in rows}
    named = [re.fullmatch(r"([-+])\[\S+ (\S+)\]", line[19:]) and line for line in lines]
    written_in_objc = {(int(line[:16], 16), line[19] + line.split()[-1][:-1]) for line in named if line}
    assert written_in_objc <= implemented
    # Closures and local functions that C calls have trampolines too, and no selector.
    trampolines = {line[20:] for line in lines if re.fullmatch(r"_\$s.*To", line[19:])}
    spelled = tool(TOOLCHAIN / "bin/swift-demangle", "--compact", input="\n".join(trampolines)).stdout.splitlines()
    trampolines = {name for name, text in zip(trampolines, spelled, strict=True) if not re.search(r" #\d+ ", text)}
    assert {row[5] for row in rows} - {"-"} == trampolines
    code = {line[20:]: int(line[:16], 16) for line in lines}
    for row in rows:
        if row[5][:-2] in code:
            assert int(row[6], 16) == code[row[5][:-2]], row


def test_the_uikit_subclasses_of_a_real_framework():
    found = methods(real("ExpoModulesCore-ios-arm64"))
    assert found["ExpoFabricView", "-updateProps:"][2] == "override"
    assert found["ExpoFabricView", "-initWithFrame:"][2] == "override"
    assert found["ExpoFabricViewObjC", "-updateProps:"][2] == "-"
    assert "override" in {row[2] for (_, selector), row in found.items() if selector == "-layoutSubviews"}
