"""The Mach-O reader against llvm-objdump, llvm-nm and LIEF."""

import plistlib
import re
import shutil
import struct

import lief
import pytest
from harness import CPU, FULL_SCALE
from probing import CORPUS, llvm, pointers, probe, real, refusal, symbols, views

FIXTURES = [(link, arch) for link in ("-fixup_chains", "-no_fixup_chains") for arch in ("arm64", "x86_64")]


@pytest.fixture(params=[*FIXTURES, *CORPUS], ids="-".join)
def binary(request):
    name, arch = request.param
    if name.startswith("swiftlint") and not FULL_SCALE:
        pytest.skip("SwiftLint is compared with TALON_TEST_SCALE=full")
    return (views(arch=arch, link=[name]) if name.startswith("-") else real(name)), arch


def objdump(binary, *options):
    return llvm("objdump", "--macho", f"--arch={binary[1]}", *options, binary[0])


def plain(name):
    return name.removeprefix("_")


def exports(binary):
    return {
        (int(at, 16), plain(name))
        for at, name in re.findall(r"^0x(\w+) +(\S+)", objdump(binary, "--exports-trie"), re.M)
    }


def test_pointers_are_what_the_fixups_say(binary):
    own = {name: address for address, name in exports(binary)}
    expected = {}
    for line in objdump(binary, "--dyld-info").splitlines():
        match line.split():
            case [_, _, place, _, "rebase", target]:
                expected[int(place, 16)] = int(target, 16)
            case [_, _, place, _, "bind", addend, library, name, *_]:
                name, addend = plain(name), int(addend, 16)
                searches = library in ("weak", "flat-namespace", "this-image")
                expected[int(place, 16)] = own[name] + addend if searches and name in own else (name, addend)
    if not expected:
        for place, addend, name in re.findall(r"0x(\w+) pointer +(-?\d+) \S+ +(\S+)", objdump(binary, "--bind")):
            expected[int(place, 16)] = (plain(name), int(addend))
        for place, name in re.findall(r"0x(\w+) \S+ +(\S+)", objdump(binary, "--lazy-bind")):
            expected[int(place, 16)] = (plain(name), 0)
    read = pointers(*binary)
    assert len(expected) > 20
    assert {place: read.get(place) for place in expected} == expected
    assert {place for place, value in read.items() if isinstance(value, tuple)} <= expected.keys()
    assert dict(probe("info", *binary))["damage"] == "-"


def test_symbols_match_nm_and_the_export_trie(binary):
    lines = llvm("nm", f"--arch={binary[1]}", binary[0]).splitlines()
    assert symbols("defined", *binary) == {
        (int(line[:16], 16), plain(line[19:])) for line in lines if line[17] in "tTdDsSbB"
    }
    assert symbols("imported", *binary) == {(0, plain(line[19:])) for line in lines if line[17] == "U"}
    assert symbols("exported", *binary) == exports(binary)


def test_functions_start_where_the_table_says(binary):
    expected = [
        int(address, 16) for address in re.findall(r"^[0-9a-f]{16}$", objdump(binary, "--function-starts"), re.M)
    ]
    assert expected
    assert [int(start, 16) for start, _ in probe("functions", *binary)] == expected


def test_got_slots_have_the_names_of_the_indirect_symbols(binary):
    tables = [part for part in objdump(binary, "--indirect-symbols").split("Indirect symbols") if "stubs)" not in part]
    expected = {
        (int(place, 16), plain(name)) for place, name in re.findall(r"^0x(\w+) +\d+ (\S+)", "".join(tables), re.M)
    }
    assert expected
    assert {(int(place, 16), name) for place, name, kind in probe("slots", *binary) if kind == "got"} == expected


def test_knows_the_compiler():
    # LLVM's linker drops the version, and Apple's keeps it.
    assert dict(probe("info", views()))["compiler"] == "0"
    assert dict(probe("info", real("ExpoModulesCore-ios-arm64")))["compiler"] == "603"


def test_a_file_with_no_symbol_table_still_has_its_exports(tmp_path):
    data = bytearray(views().read_bytes())
    parsed = lief.parse(views())
    struct.pack_into("<I", data, parsed.symbol_command.command_offset + 12, 0)
    (tmp_path / "bare").write_bytes(data)
    assert symbols("defined", tmp_path / "bare") == exports((views(), "arm64"))


def rechained(chain_format, path):
    """No linker here writes these formats, so this re-encodes the fixture's chains, and signs every third pointer."""
    data = bytearray(views().read_bytes())
    parsed = lief.parse(views())
    start = parsed.dyld_chained_fixups.data_offset
    starts = start + struct.unpack_from("<I", data, start + 4)[0]
    for offset in struct.unpack_from(f"<{data[starts]}I", data, starts + 4):
        if offset:
            struct.pack_into("<H", data, starts + offset + 6, chain_format)
    places = re.findall(r"0x(\w+) +0x\w+ +(?:bind|rebase)", objdump((views(), "arm64"), "--dyld-info"))
    for number, place in enumerate(int(place, 16) for place in places if chain_format != 6):
        [link] = struct.unpack_from("<Q", data, place)
        is_bind, is_signed = link >> 63, number % 3 == 0
        payload = link & (0xFFFFFF if is_bind else 0xFFFFFFFF)
        if is_signed:
            payload |= (number * 257 & 0xFFFF) << 32 | (number & 1) << 48 | (number >> 1 & 3) << 49
        struct.pack_into("<Q", data, place, is_signed << 63 | is_bind << 62 | (link >> 51 & 0xFFF) // 2 << 51 | payload)
    if chain_format != 6:
        struct.pack_into("<I", data, 8, 0x80000002)
    path.write_bytes(data)
    return path, [int(place, 16) for place in places]


@pytest.mark.parametrize("chain_format", [1, 6, 9, 12])
def test_other_chain_formats_read_as_lief_reads_them(chain_format, tmp_path):
    file, places = rechained(chain_format, tmp_path / "rechained")
    parsed = lief.parse(file)
    expected = {
        rebase.address: rebase.target for rebase in parsed.relocations if isinstance(rebase, lief.MachO.RelocationFixup)
    }
    expected |= {bind.address: (plain(bind.symbol.name), bind.addend) for bind in parsed.dyld_chained_fixups.bindings}
    assert sorted(expected) == places
    read = pointers(file)
    assert {place: read[place] for place in places} == expected
    assert read == pointers(views())

    rules = {int(row[0], 16): row[4:] for row in probe("pointers", file) if row[4:]}
    signed = [] if chain_format == 6 else range(0, len(places), 3)
    assert rules == {places[n]: [str(n >> 1 & 3), str(n & 1), f"{n * 257 & 0xFFFF:x}"] for n in signed}
    assert dict(probe("info", file))["arch"] == ("arm64" if chain_format == 6 else "arm64e")


@pytest.mark.parametrize(("magic", "row"), [(0xCAFEBABE, ">5I"), (0xCAFEBABF, ">2I2Q2I")], ids=["fat", "fat64"])
def test_a_fat_file_gives_the_slice_asked_for(magic, row, tmp_path):
    head, body = struct.pack(">2I", magic, 2), b""
    for arch in "arm64", "x86_64":
        thin = views(arch=arch).read_bytes()
        fields = [*struct.unpack_from("<2I", thin, 4), 0x4000 + len(body), len(thin), 14, 0]
        head += struct.pack(row, *fields[: 5 if magic == 0xCAFEBABE else 6])
        body += thin + bytes(-len(thin) % 0x4000)
    fat = tmp_path / "fat"
    fat.write_bytes(head.ljust(0x4000, b"\0") + body)
    assert dict(probe("info", fat))["arch"] == CPU
    for arch, spelling in ("arm64", "aarch64"), ("x86_64", "x86_64"):
        assert pointers(fat, spelling) == pointers(views(arch=arch))
    assert "lacks the architecture arm64e; it has arm64, x86_64" in refusal(fat, "arm64e")


@pytest.mark.parametrize(
    ("bundle", "binary", "plist"),
    [
        ("Café Menu.app", "Contents/MacOS/Café Menu", None),
        ("Phone.app", "Phone", None),
        ("Kit.framework", "Versions/A/Kit", None),
        ("Renamed.app", "Contents/MacOS/Inner", None),
        ("Listed.app", "Contents/MacOS/Inner", "Contents/Info.plist"),
    ],
)
def test_a_bundle_stands_for_its_binary(bundle, binary, plist, tmp_path):
    path = tmp_path / bundle / binary
    path.parent.mkdir(parents=True)
    shutil.copy(views(), path)
    if plist:
        shutil.copy(views(), path.with_name("Listed"))
        (tmp_path / bundle / plist).write_bytes(plistlib.dumps({"CFBundleExecutable": path.name}))
    assert dict(probe("info", f"{tmp_path / bundle}/"))["path"] == str(path.resolve())


def signed_program(path, flags=0, platform=0, entitlements=None):
    """The fixture as a program, with its code signature replaced."""
    data = bytearray(views().read_bytes())
    struct.pack_into("<I", data, 12, 2)
    directory = struct.pack(">4I22xB9x", 0xFADE0C02, 48, 0x20001, flags, platform)
    listed = plistlib.dumps(entitlements or {})
    blobs = struct.pack(">7I", 0xFADE0CC0, 0, 2, 0, 28, 5, 28 + 48) + directory
    blobs += struct.pack(">2I", 0xFADE7171, 8 + len(listed)) + listed
    signature = lief.parse(views()).code_signature
    assert len(blobs) <= signature.data_size
    data[signature.data_offset : signature.data_offset + len(blobs)] = blobs
    path.write_bytes(data)
    return dict(probe("info", path))["refuses"]


def test_says_why_dyld_would_not_insert_a_library(tmp_path):
    path, key = tmp_path / "program", "com.apple.security.cs.allow-dyld-environment-variables"
    assert signed_program(path) == "-"
    assert "hardened runtime" in signed_program(path, flags=0x10000)
    assert "hardened runtime" in signed_program(path, flags=0x10000, entitlements={key: False})
    assert signed_program(path, flags=0x10000, entitlements={key: True}) == "-"
    assert "restricted" in signed_program(path, flags=0x800)
    assert "operating system" in signed_program(path, platform=14)
