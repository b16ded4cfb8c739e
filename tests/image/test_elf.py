"""The ELF reader against readelf, and against itself on other forms of the same binary."""

import re
import shutil

import pytest
from harness import CPU, SWIFTC, TOOLCHAIN, cc, runtime, stripped, swift_program, tool
from probing import HERE, llvm, pointers, probe, refusal, shop, symbols

SECTIONS = ["type_metadata", "type_metadata_2", "protocols", "protocol_conformances", "fieldmd", "typeref", "reflstr"]
SECTIONS += ["assocty", "builtin", "capture", "mpenum", "replace"]


def readelf(option, file):
    return tool("readelf", "--wide", "--debug-dump=no-follow-links", option, file).stdout


def listed_symbols(file, table):
    text = readelf("--syms", file).split(f"Symbol table '{table}'")[1].split("Symbol table")[0]
    rows = re.findall(r"^ *\d+: (\w+) +\w+ (\w+) +\w+ +\w+ +(?:\[.*\] +)?(\w+) (.+)", text, re.M)
    return [(int(value, 16), kind, section, name) for value, kind, section, name in rows]


def defined(file, table):
    return {
        (value, name.split("@")[0] if table == ".dynsym" else name)
        for value, kind, section, name in listed_symbols(file, table)
        if section.isdigit() and kind not in ("SECTION", "FILE", "TLS") and not re.match(r"\$[xd]", name)
    }


def relocated(file):
    """What each relocation that readelf lists makes of its word."""
    undefined = {name.split("@")[0] for _, _, section, name in listed_symbols(file, ".dynsym") if section == "UND"}
    text = readelf("--relocs", file)
    found = {int(place, 16): int(to, 16) for place, to in re.findall(r"^(\w+) +\w+ R_\w+_RELATIVE +(\w+)", text, re.M)}
    named = r"^(\w+) +\w+ R_\w+_(?:64|ABS64|GLOB_DAT|JUMP_SLOT) +(\w+) ([^@ ]+)\S* \+ (\w+)"
    for place, value, name, addend in re.findall(named, text, re.M):
        found[int(place, 16)] = (name, int(addend, 16)) if name in undefined else int(value, 16) + int(addend, 16)
    return found


def without_section_headers(file, folder):
    llvm("objcopy", "--strip-sections", file, folder / file.name)
    return folder / file.name


@pytest.fixture(params=["fixture", "toolchain"])
def library(request):
    return shop("-Onone") if request.param == "fixture" else runtime() / "libswift_Concurrency.so"


def test_pointers_are_what_the_relocations_say(library):
    expected, read = relocated(library), pointers(library)
    assert len(expected) > 30
    assert {place: read.get(place, 0) for place in expected} == expected


@pytest.mark.parametrize("prefix", ["", "live:"])
def test_symbols_match_readelf(library, prefix):
    has_table = "'.symtab'" in readelf("--syms", library)
    assert symbols("defined", f"{prefix}{library}") == defined(library, ".symtab" if has_table else ".dynsym")
    assert symbols("exported", f"{prefix}{library}") == defined(library, ".dynsym")
    imported = {
        (0, name.split("@")[0]) for _, _, section, name in listed_symbols(library, ".dynsym") if section == "UND"
    }
    assert symbols("imported", f"{prefix}{library}") == imported


@pytest.mark.parametrize("prefix", ["", "live:"])
def test_functions_are_the_unwind_records(library, prefix):
    records = re.findall(r" FDE cie=\w+ pc=(\w+)\.\.(\w+)", readelf("--debug-dump=frames", library))
    expected = {(int(start, 16), int(end, 16) - int(start, 16)) for start, end in records}
    assert expected
    assert {(int(start, 16), int(size, 16)) for start, size in probe("functions", f"{prefix}{library}")} == expected


def test_slots_have_their_names_before_lazy_binding_fills_them(library):
    named = re.findall(
        r"^0*(\w+) +\w+ R_\w+_(64|ABS64|GLOB_DAT|JUMP_SLOT) +\w+ ([^@ ]+)", readelf("--relocs", library), re.M
    )
    expected = sorted([place, name, "data" if kind.endswith("64") else "got"] for place, kind, name in named)
    assert sorted(probe("slots", library)) == sorted(probe("slots", f"live:{library}")) == expected


def swift_sections(file):
    return dict(zip(SECTIONS, probe("sections", file), strict=False))


def test_sections_match_readelf():
    rows = re.findall(r"swift5_(\w+) +\w+ +0*(\w+) \w+ 0*([1-9a-f]\w*) ", readelf("--section-headers", shop("-Onone")))
    expected = {name: ["0", "0"] for name in SECTIONS} | {name: rest for name, *rest in rows if name in SECTIONS}
    assert expected["type_metadata_2"] != ["0", "0"]
    assert swift_sections(shop("-Onone")) == swift_sections(f"live:{shop('-Onone')}") == expected


def assert_same_without_section_headers(binary, folder, prefix=""):
    bare = without_section_headers(binary, folder)
    # The constructor does not register this section, so nothing else leads to it.
    expected = swift_sections(binary) | {"type_metadata_2": ["0", "0"]}
    assert expected["type_metadata"] != ["0", "0"]
    assert swift_sections(f"{prefix}{bare}") == expected
    assert symbols("defined", f"{prefix}{bare}") == defined(binary, ".dynsym")


@pytest.mark.parametrize("prefix", ["", "live:"])
def test_a_library_needs_no_section_headers(prefix, tmp_path):
    assert_same_without_section_headers(shop("-Onone"), tmp_path, prefix)


@pytest.mark.parametrize("flags", [["-use-ld=lld"], ["-Xclang-linker", "-no-pie"]], ids=["lld", "non-pie"])
def test_a_program_needs_no_section_headers(flags, tmp_path):
    assert_same_without_section_headers(swift_program("Shop", HERE / "Shop.swift", *flags), tmp_path)


def link(folder, *flags):
    return cc(folder / "linked", HERE / "linked.c", *flags)


LLD = ["-fuse-ld=lld", f"-B{TOOLCHAIN}/bin", "-fPIC", "-shared"]
FORMS = {
    "pie": ["-fPIE", "-pie"],
    "non-pie": ["-fno-pic", "-no-pie"],
    "library": ["-fPIC", "-shared"],
    "sysv-hash": ["-fPIC", "-shared", "-Wl,--hash-style=sysv"],
    "relr": [*LLD, "-Wl,--pack-dyn-relocs=relr"],
    "android": [*LLD, "-Wl,--pack-dyn-relocs=android"],
    "rel": [*LLD, "-Wl,-z,rel"],
    "unsorted": [*LLD, "-Wl,-z,nocombreloc"],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_relocation_gives_the_same_pointers(form, tmp_path):
    binary = link(tmp_path, *FORMS[form])
    at = {name: address for address, name in defined(binary, ".symtab")}
    read = pointers(binary)
    expected = [at["hidden"], at["hidden"] + 4, at["hidden"] + 8, at["exported"] + 8, ("puts", 0)]
    assert [read[at["pointers"] + 8 * index] for index in range(5)] == expected
    assert read[at["pointers"] + 40] == ("stdout", 4)
    assert (0, "puts") in symbols("imported", binary)


@pytest.mark.parametrize(
    ("flags", "facts"),
    [(FORMS["pie"], "101"), (FORMS["non-pie"], "100"), (FORMS["library"], "001"), (["-static"], "110")],
)
def test_tells_programs_from_libraries(flags, facts, tmp_path):
    info = dict(probe("info", link(tmp_path, *flags)))
    assert info["executable"] + info["static"] + info["pie"] == facts
    assert (info["arch"], info["swift"], info["damage"]) == (CPU, "0", "-")


def test_knows_a_compiler_that_is_newer_than_6_0():
    is_old = "version 6.0" in tool(SWIFTC, "--version").stdout
    assert dict(probe("info", shop("-Onone")))["compiler"] == ("0" if is_old else "601")


def test_stripping_keeps_swift_and_the_exports(tmp_path):
    bare = stripped(shop("-Onone"), tmp_path)
    assert dict(probe("info", bare)).items() >= {"swift": "1", "links_swift": "1"}.items()
    assert symbols("defined", bare) == defined(bare, ".dynsym")


@pytest.mark.parametrize("proof", ["--build-id=sha1", "--build-id=none"])
def test_a_separate_debug_file_counts_only_if_it_belongs(proof, tmp_path):
    binary = link(tmp_path, "-g", f"-Wl,{proof}")
    expected = defined(binary, ".symtab")
    debug = tmp_path / "linked.debug"
    llvm("objcopy", "--only-keep-debug", binary, debug)
    llvm("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", binary)
    assert symbols("defined", binary) == expected
    assert "is a separate debug file" in refusal(debug)

    (tmp_path / ".debug").mkdir()
    shutil.move(debug, tmp_path / ".debug")
    assert symbols("defined", binary) == expected

    other = link(tmp_path / ".debug", "-g", "-O1", f"-Wl,{proof}")
    llvm("objcopy", "--only-keep-debug", other, tmp_path / ".debug/linked.debug")
    assert symbols("defined", binary) == defined(binary, ".dynsym")
