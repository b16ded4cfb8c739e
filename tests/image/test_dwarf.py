"""The reader of inlined copies against llvm-dwarfdump."""

import re
import shutil
import struct
from pathlib import Path

import lief
import pytest
from harness import CC, cc, stripped, tool
from probing import HERE, llvm, probe, refusal, shop, views


def dumped_entries(file):
    entries = {}
    for block in tool("llvm-dwarfdump", "--debug-info", file).stdout.split("\n\n"):
        if head := re.match(r"0x(\w+): ( *)DW_TAG_(\w+)", block):
            entry = dict(re.findall(r"DW_AT_(?:MIPS_)?(\w+)\s+\((.*)", block))
            pieces = re.findall(r"\[0x(\w+), 0x(\w+)\)", block.partition("DW_AT_ranges")[2].partition("DW_AT_")[0])
            if "high_pc" in entry:
                pieces = [(entry["low_pc"][2:-1], entry["high_pc"][2:-1])]
            pieces = [(int(start, 16), int(end, 16)) for start, end in pieces]
            entries[int(head[1], 16)] = entry | {"depth": len(head[2]), "tag": head[3], "pieces": pieces}
    return entries


def expected_copies(file):
    entries = dumped_entries(file)

    def name(entry, kind):
        if kind in entry:
            return entry[kind][1:-2]
        origin = entry.get("abstract_origin") or entry.get("specification")
        return origin and name(entries[int(origin[:10], 16)], kind)

    copies, holders = [], []
    for entry in entries.values():
        holders = [holder for holder in holders if holder["depth"] < entry["depth"]]
        if entry["tag"] == "subprogram":
            holders.append(entry)
        if entry["tag"] == "inlined_subroutine" and name(entry, "linkage_name"):
            caller = name(holders[-1], "linkage_name") or name(holders[-1], "name")
            start, end = min(entry["pieces"])[0], max(end for _, end in entry["pieces"])
            place = Path(entry["call_file"][1:-2]).name, int(entry.get("call_line", "0)")[:-1])
            copies.append(
                (name(entry, "linkage_name"), caller, holders[-1]["pieces"][0][0], start, end - start, *place)
            )
    assert copies
    return sorted(copies)


def copies(file):
    return sorted(
        (name, caller, int(entry, 16), int(start, 16), int(size, 16), Path(source).name, int(line))
        for name, caller, entry, start, size, source, line in probe("inlined", file)
    )


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("prefix", ["", "live:"])
def test_swift_copies(version, prefix):
    library = shop("-O", "-g", f"-dwarf-version={version}")
    found = copies(f"{prefix}{library}")
    assert found == expected_copies(library)
    line = (HERE / "Shop.swift").read_text().splitlines().index("    till.price(4) + 1") + 1
    wanted = ("$s4Shop4TillC5priceyS2iF", "$s4Shop8checkoutySiAA4TillCF", "Shop.swift", line)
    assert wanted in [(copy[0], copy[1], *copy[5:]) for copy in found]


@pytest.mark.parametrize("flags", ["-gdwarf-2", "-gdwarf-3", "-gdwarf-4", "-gdwarf-5", "-gdwarf-5 -gdwarf64"])
def test_c_copies_in_each_version(flags, tmp_path):
    binary = cc(tmp_path / "linked", HERE / "linked.c", "-O2", "-g", "-ffunction-sections", *flags.split())
    assert copies(binary) == expected_copies(binary)


def test_a_function_that_the_linker_dropped_has_no_copies(tmp_path):
    (tmp_path / "main.c").write_text("int main(void) { return 0; }")
    tool(*CC, "-c", "-O2", "-g", "-ffunction-sections", "-Dmain=unused", HERE / "linked.c", "-o", tmp_path / "unused.o")
    assert copies(cc(tmp_path / "kept", tmp_path / "main.c", tmp_path / "unused.o"))
    assert not copies(cc(tmp_path / "dropped", tmp_path / "main.c", tmp_path / "unused.o", "-Wl,--gc-sections"))


def test_a_compressed_separate_debug_file(tmp_path):
    library = shop("-O", "-g", "-dwarf-version=4")
    bare = stripped(library, tmp_path)
    assert not copies(bare)
    llvm("objcopy", "--only-keep-debug", "--compress-debug-sections=zlib", library, tmp_path / "Shop.debug")
    llvm("objcopy", f"--add-gnu-debuglink={tmp_path / 'Shop.debug'}", bare)
    assert copies(bare) == copies(f"live:{bare}") == expected_copies(library)


def test_a_dsym_beside_the_binary_or_its_bundle(tmp_path):
    binary = tmp_path / "Demo.app/Contents/MacOS/Demo"
    binary.parent.mkdir(parents=True)
    shutil.copy(views("-O", "-g"), binary)
    assert not copies(binary)
    tool("dsymutil", binary, "-o", tmp_path / "Demo.app.dSYM")
    expected = expected_copies(tmp_path / "Demo.app.dSYM")
    assert copies(binary) == expected
    shutil.move(tmp_path / "Demo.app.dSYM", f"{binary}.dSYM")
    assert copies(binary) == expected
    assert "is a separate debug file" in refusal(f"{binary}.dSYM/Contents/Resources/DWARF/Demo")
    shutil.copy(views(), binary)
    assert not copies(binary)


@pytest.mark.parametrize(
    ("flags", "facts"),
    [
        ("-O -g -dwarf-version=4", "full optimised"),
        ("-O -g -dwarf-version=5", "full optimised"),
        ("-Onone -g", "full plain"),
        ("-O -gline-tables-only", "lines optimised"),
        ("-Onone", "none unknown"),
    ],
)
def test_says_how_a_unit_was_compiled(flags, facts):
    found = dict(probe("debug", f"live:{shop(*flags.split())}"))
    assert found["*"] == found["$s4Shop8checkoutySiAA4TillCF"] == facts


def test_damage_is_an_error_and_not_an_empty_answer(tmp_path):
    library = shop("-O", "-g", "-dwarf-version=4")
    data = bytearray(library.read_bytes())
    struct.pack_into("<I", data, lief.parse(library).get_section(".debug_info").offset, 1 << 30)
    (tmp_path / "damaged").write_bytes(data)
    assert "is damaged: its debug units" in refusal(tmp_path / "damaged", command="inlined")
