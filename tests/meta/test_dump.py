"""talon dump on libraries whose source is known."""

import os
import pty
import re
import struct
import subprocess

import harness
import pytest
from conftest import BUILT, FIXTURES, MARKET, by_name, dump


def types(declarations):
    return by_name(declarations["types"])


def methods(declarations, type_name):
    """From a declaration to its method."""
    return {method["declaration"]: method for method in types(declarations)[type_name]["methods"]}


def layout(type):
    return [(field["name"], field["type"], field["offset"]) for field in type["fields"]]


def text(file, *options):
    """The lines, without addresses or padding."""
    lines = harness.talon("dump", file, *options).stdout.splitlines()
    return [re.sub(r" +", " ", re.sub(r"0x[0-9a-f]+", "@", line)).strip() for line in lines]


def test_a_class_has_its_size_and_fields(market):
    till = types(market)["Market.Till"]
    assert (till["kind"], till["superclass"], till["instanceSize"]) == ("class", None, 64)
    assert layout(till) == [
        ("total", "Swift.Int", 16),
        ("isOpen", "Swift.Bool", 24),
        ("next", "Market.Till?", 32),
        ("owner", "Market.Till?", 40),
        ("spare", "Market.Till?", 48),
        ("notes", "[Swift.String: (count: Swift.Int, label: Swift.String?)]", 56),
    ]
    assert [field["ownership"] for field in till["fields"][1:5]] == ["strong", "weak", "unowned", "unowned(unsafe)"]
    assert [field["isVar"] for field in till["fields"][:2]] == [True, False]
    assert market["problems"] == []


def test_the_addressor_of_a_static_variable_is_static():
    lines = text(BUILT / f"libOrdinary{harness.LIBRARY_SUFFIX}", "--type", "Ordinary.Depot")
    assert sorted(line.split(":")[0] for line in lines if "{ unsafeMutableAddress }" in line) == [
        "static var capacity",
        "static var visits",
        "var stock",
    ]


def test_each_method_says_how_it_is_dispatched(market):
    till, receipt = methods(market, "Market.Till"), methods(market, "Market.Receipt")
    assert till["func price(_: Swift.Int) -> Swift.Int"]["name"] == "Market.Till.price(_:)"
    assert till["func price(_: Swift.Int) -> Swift.Int"]["dispatch"] == ["vtable", "witness"]
    assert till["func price(_: Swift.String) throws -> Swift.Int"]["dispatch"] == ["vtable"]
    for direct in "func seal()", "func make() -> Market.Till", "func doubled() -> Swift.Int":
        assert (till[direct]["dispatch"], till[direct]["slotOffset"]) == (["direct"], None)
    assert receipt["func unit() -> Swift.String"]["dispatch"] == ["witness", "direct"]
    assert receipt["func unit() -> Swift.Int"]["dispatch"] == ["direct"]
    assert receipt["func weight(scale: Swift.Int) -> Swift.Int"]["dispatch"] == ["direct"]
    extension = by_name(by_name(market["extensions"])["Swift.Int"]["methods"])
    assert extension["Swift.Int.weight()"]["dispatch"] == ["witness", "direct"]
    assert by_name(market["functions"])["Market.first()"]["dispatch"] == ["direct"]


def test_slots_are_overridden_and_inherited(market):
    price = "func price(_: Swift.Int) -> Swift.Int"
    base, override = methods(market, "Market.Till")[price], methods(market, "Market.Express")[price]
    assert override["slotOffset"] == base["slotOffset"] and "override" in override["traits"]
    inherited = {slot["slotOffset"]: slot["name"] for slot in types(market)["Market.Kiosk"]["inherited"]}
    assert inherited[base["slotOffset"]] == "Market.Express.price(_:)"
    assert inherited[methods(market, "Market.Till")["func kind() -> Swift.Int"]["slotOffset"]] == "Market.Till.kind()"


def test_a_superclass_in_another_file_still_gives_slots(market):
    vehicle = methods(dump(BUILT / f"libOrdinary{harness.LIBRARY_SUFFIX}"), "Ordinary.Vehicle")
    speed = "func speed() -> Swift.Int"
    assert methods(market, "Market.Bicycle")[speed]["slotOffset"] == vehicle[speed]["slotOffset"]
    inherited = by_name(types(market)["Market.Bicycle"]["inherited"])
    assert inherited["Ordinary.Vehicle.range()"]["slotOffset"] == vehicle["func range() -> Swift.Int"]["slotOffset"]


def test_initializers_have_two_entries_and_their_modifiers(market):
    till = methods(market, "Market.Till")
    marks = {
        declaration: ([trait for trait in method["traits"] if trait != "exported"], "innerAddress" in method)
        for declaration, method in till.items()
        if method["kind"] in ("init", "deinit")
    }
    assert marks == {
        "init(id: Swift.Int)": (["required"], True),
        "init?(code: Swift.String)": ([], True),
        "init()": (["convenience"], False),
        "init(copying: Market.Till)": (["required", "convenience"], False),
        "deinit": ([], True),
    }


def test_what_only_the_run_time_knows_is_null(market):
    for name in "Market.Box", "Market.Dated", "Market.Square", "Market.Delivery":
        assert types(market)[name]["instanceSize"] is None
        assert types(market)[name]["fields"][-1]["offset"] is None
    assert types(market)["Market.Tin"]["fields"][0]["offset"] in (None, 32)
    assert methods(market, "Market.Square")["func diagonal() -> Swift.Int"]["slotOffset"] is None
    assert methods(market, "Market.Box")["func label() -> Swift.Int"]["slotOffset"] is not None


def test_the_text_reads_as_swift():
    lines = text(MARKET)
    for line in [
        "class Market.Express: Market.Till { // instance size 65",
        "weak var next: Market.Till? // offset 32",
        "required init(id: Swift.Int) // vtable +224, witness, allocating @, non-allocating @",
        "class func kind() -> Swift.Int // vtable +272, @",
        "override func settle() async -> Swift.Int // vtable +264, @",
        "// inherited Market.Express.hurry(), vtable +320",
        "deinit // vtable -16, deallocating @, non-deallocating @",
        "class Market.Crate<A>: Market.Box<[A]> { // instance size known at run time",
        "struct Market.Box.Pair<A1> where A1: Swift.Hashable { // size known at run time",
        "func holds(_: A) -> Swift.Bool where A: Swift.Equatable // direct, @",
        "struct Market.Row<each A> { // size known at run time",
        "struct Market.Handle: ~Swift.Copyable { // size 4",
        "let handle: Market.Handle // offset 16",
        "var source: any Swift.Collection<Self.Element == Swift.Int> // offset known at run time",
        "actor Market.Ledger: Swift.Actor { // instance size 120",
        "case card(number: Swift.String, pin: Swift.Int)",
        "indirect case split(Market.Payment)",
        "class Market.Größe { // instance size 24",
        "class Market.second().Local { // instance size 16",
        "protocol Market.Priced: AnyObject {",
        "var total: Swift.Int { modify } // witness +32",
        "extension Market.Box: Swift.CustomStringConvertible where A: Swift.Equatable { "
        "// witness table made at run time",
        "typealias Tag = [Swift.Int]",
        "func unit() -> Swift.String // witness +16, @",
    ]:
        assert line in lines


def test_a_resilient_protocol_has_its_defaults():
    [named] = dump(BUILT / f"libEvolving{harness.LIBRARY_SUFFIX}")["protocols"]
    assert named["associatedTypes"] == ["Tag"]
    assert {method["name"]: method["traits"] for method in named["methods"]} == {
        "Evolving.Named.name.getter": [],
        "Evolving.Named.greet()": ["hasDefault"],
    }


COLLECT = ["-Xfrontend", "-function-sections", "-Xlinker", "--gc-sections"]
INTERNAL = """
class Meter {
    var reading = 0
    func unused() -> Int { 1 }
    func used() -> Int { 2 }
}
class Faster: Meter {
    override func unused() -> Int { 3 }
    override func used() -> Int { 4 }
}
final class Sealed { init(mark: Int) {} }
public class Open { public init(mark: Int) {} }
nonisolated(unsafe) var kept: [AnyObject] = [Sealed(mark: 1)]
let meter = CommandLine.arguments.count > 1 ? Meter() : Faster()
kept.append(meter)
print(meter.used())
"""


@pytest.fixture(scope="module")
def optimised(tmp_path_factory):
    source = tmp_path_factory.mktemp("source") / "main.swift"
    source.write_text(INTERNAL)
    program = source.parent / "Gauge"
    harness.tool(harness.SWIFTC, "-O", "-wmo", "-module-name", "Gauge", source, *COLLECT, "-o", program)
    return program


def test_deleted_methods_are_marked(optimised):
    for name in "Gauge.Meter", "Gauge.Faster":
        found = by_name(types(dump(optimised))[name]["methods"])
        assert "deleted" in found[f"{name}.unused()"]["traits"] and found[f"{name}.unused()"]["address"] is None
        assert "deleted" not in found[f"{name}.used()"]["traits"]
    assert "convenience" not in harness.talon("dump", optimised).stdout


def test_a_stripped_file_gives_all_that_metadata_holds(optimised, tmp_path):
    def facts(declarations):
        return [
            (
                type["name"],
                type["instanceSize"],
                layout(type),
                [(m["slotOffset"], m["address"], m["kind"]) for m in type["methods"] if "vtable" in m["dispatch"]],
            )
            for type in declarations["types"]
        ]

    stripped = dump(harness.stripped(optimised, tmp_path))
    assert facts(stripped) == facts(dump(optimised))
    assert "Gauge.Meter.method#4" in by_name(types(stripped)["Gauge.Meter"]["methods"])
    assert "Gauge.Faster.override#1" in by_name(types(stripped)["Gauge.Faster"]["methods"])


def test_without_reflection_fields_still_have_offsets():
    library = harness.swift_library(
        "Ordinary", FIXTURES / "Ordinary.swift", "-Xfrontend", "-disable-reflection-metadata"
    )
    assert layout(types(dump(library))["Ordinary.Vehicle"]) == [(None, None, 16)]


def test_patterns_choose_types():
    chosen = dump(MARKET, "--type", "Market.Box*", "--type", "Market.Priced")
    assert [type["name"] for type in chosen["types"]] == ["Market.Box", "Market.Box.Pair"]
    assert [protocol["name"] for protocol in chosen["protocols"]] == ["Market.Priced"]
    assert [conformance["type"] for conformance in chosen["conformances"]] == ["Market.Box"]
    assert [type["name"] for type in dump(MARKET, "--type", "Market.Box")["types"]] == ["Market.Box"]
    result = harness.talon("dump", MARKET, "--type", "Market.Til", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "no type fits Market.Til; did you mean Market.Till" in result.stderr


def on_terminal(**environment):
    terminal, end = pty.openpty()
    words = harness.command(harness.TALON, "dump", MARKET, "--type", "Market.Handle")
    inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    subprocess.run(words, stdout=end, env={**inherited, "TERM": "xterm", **environment}, check=True)
    shown = os.read(terminal, 1 << 16)
    os.close(end)
    os.close(terminal)
    return shown


def test_colour_is_for_terminals_that_want_it():
    assert b"\033[" in on_terminal()
    assert b"\033" not in on_terminal(NO_COLOR="1")
    assert "\033" not in harness.talon("dump", MARKET).stdout


# Bad input


def test_what_is_no_swift_binary_is_refused(tmp_path):
    (tmp_path / "notes").write_text("plain text, long enough to hold any header of a binary\n" * 4)
    (tmp_path / "short").write_bytes(MARKET.read_bytes()[:5000])
    for arguments, words in [
        ([tmp_path / "notes"], "not an ELF or Mach-O"),
        ([tmp_path / "short"], "cut short"),
        ([harness.TALON], "no Swift"),
        ([tmp_path / "absent"], "No such file"),
        ([MARKET, "--arch", "arm64e"], "arm64e"),
    ]:
        result = harness.talon("dump", *arguments, check=False)
        assert (result.returncode, result.stdout) == (1, "")
        assert words in result.stderr


@pytest.fixture
def damage(market, tmp_path):
    """Dumps a copy of the library with a word of one type's descriptor changed."""
    contents = bytearray(MARKET.read_bytes())
    headers, count = struct.unpack_from("<Q", contents, 32)[0], struct.unpack_from("<H", contents, 56)[0]
    segments = [struct.unpack_from("<I4xQQ8xQ", contents, headers + 56 * index) for index in range(count)]

    def position(address):
        return next(
            at + address - start for kind, at, start, size in segments if kind == 1 and 0 <= address - start < size
        )

    def run(name, offset, change):
        at = position(int(types(market)[name]["descriptor"], 16) + offset)
        struct.pack_into("<I", contents, at, change(struct.unpack_from("<I", contents, at)[0]) & 0xFFFFFFFF)
        (tmp_path / "damaged").write_bytes(contents)
        return dump(tmp_path / "damaged")

    return run


@pytest.mark.parametrize(
    ("offset", "change", "words"),
    [
        (0, lambda flags: flags | 0x20 << 16, "flags 0x80200050 that Talon does not know"),
        (0, lambda flags: flags | 0x100, "that Talon does not know"),
        (4, lambda parent: -4, "contains itself"),
        (8, lambda name: 0x7FFFFFF0, "name of the descriptor"),
        (16, lambda fields: 0x7FFFFFF0, "field list"),
        (20, lambda superclass: 0x7FFFFFF0, "type name"),
        (48, lambda count: 0xFFFFFFFF, "class descriptor"),
        (52, lambda flags: flags | 0xF, "method descriptor"),
    ],
)
def test_a_damaged_record_is_a_problem_and_the_rest_is_printed(market, damage, offset, change, words):
    damaged = damage("Market.Größe", offset, change)
    assert any(words in problem for problem in damaged["problems"]), damaged["problems"]
    assert types(damaged)["Market.Till"] == types(market)["Market.Till"]


def test_a_class_that_inherits_from_itself_meets_the_limit(market, damage):
    express, kiosk = (int(types(market)[name]["descriptor"], 16) for name in ("Market.Express", "Market.Kiosk"))
    found = []
    damage("Market.Kiosk", 20, lambda name: found.append(name) or name)
    damaged = damage("Market.Express", 20, lambda name: kiosk - express + found[0])
    assert any("inherits from itself" in problem for problem in damaged["problems"])
    assert types(damaged)["Market.Till"]["instanceSize"] == 64


def test_names_never_reach_a_terminal_as_control_characters(tmp_path):
    hostile = tmp_path / "a \033[2J name"
    hostile.write_bytes(MARKET.read_bytes().replace(b"isOpen", b'\033\n"\\\xff\x9b'))
    shown = harness.talon("dump", hostile, text=False).stdout
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", shown.decode())
    assert len(shown.splitlines()) == len(harness.talon("dump", MARKET).stdout.splitlines())
    assert types(dump(hostile))["Market.Till"]["fields"][1]["name"] == '\033\n"\\\xff\x9b'
