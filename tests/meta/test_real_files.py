"""talon dump on files that other people built, against what LLVM's tools read in them."""

import collections
import re
import resource

import harness
import pytest
from conftest import by_name, dump, real

OBJDUMP = harness.TOOLCHAIN / "bin/llvm-objdump"


@pytest.mark.parametrize(
    ("name", "arch", "counts"),
    [
        ("swiftlint-macos-arm64", "arm64", (346, 1349, 339, 116, 7496)),
        ("ExpoModulesCore-ios-arm64", "arm64", (173, 77, 35, 57, 425)),
        ("wallpaper-macos-fat", "arm64", (21, 89, 80, 23, 473)),
        ("wallpaper-macos-fat", "x86_64", (21, 89, 80, 23, 473)),
    ],
)
def test_real_apps_have_their_known_counts(name, arch, counts):
    found = dump(real(name), "--arch", arch)
    kinds = collections.Counter(type["kind"] for type in found["types"])
    assert (
        kinds["class"],
        kinds["struct"],
        kinds["enum"],
        len(found["protocols"]),
        len(found["conformances"]),
    ) == counts
    assert found["problems"] == []


@pytest.mark.parametrize("arch", ["arm64", "x86_64"])
def test_field_offsets_are_the_ivars_that_objdump_reads(arch):
    file = real("wallpaper-macos-fat")
    listing = harness.tool(OBJDUMP, "--macho", "--objc-meta-data", f"--arch={arch}", file).stdout
    classes = {type["objcName"]: type for type in dump(file, "--arch", arch)["types"] if type["objcName"]}
    compared = 0
    for record in listing.split("Meta Class")[:-1]:
        name = re.findall(r"^ +name 0x\w+ (\S+)", record, re.M)[-1]
        fields = by_name(classes[name]["fields"])
        for offset, ivar in re.findall(r"offset 0x\w+ (\d+)\n\s+name 0x\w+ (\S+)", record):
            if fields[ivar]["compiledOffset"] is not None:
                assert fields[ivar]["compiledOffset"] == int(offset), f"{name}.{ivar}"
                assert fields[ivar]["offset"] in (None, int(offset))
                compared += fields[ivar]["offset"] is not None
    assert compared > 20


def section_counts(file):
    sizes = collections.Counter()
    for name, size in re.findall(r" (swift5_\w+) +(\w+) ", harness.tool(OBJDUMP, "-h", file, check=False).stdout):
        sizes[name] += int(size, 16) // 4
    types = sizes["swift5_type_metadata"] + sizes["swift5_type_metadata_2"]
    return types, sizes["swift5_protocols"], sizes["swift5_protocol_conformances"]


def toolchain_files():
    """Every binary of the toolchain at full scale, and otherwise the target's runtime libraries."""
    if not harness.FULL_SCALE:
        return [*harness.runtime().glob("libswift*.so"), harness.runtime() / "libFoundation.so"]
    files = [file for file in harness.TOOLCHAIN.rglob("*") if file.is_file() and not file.is_symlink()]
    return [file for file in files if file.suffix not in (".a", ".o") and file.open("rb").read(4) == b"\x7fELF"]


def test_the_toolchain_has_as_many_types_as_its_sections_and_no_problems():
    total = 0
    for file in toolchain_files():
        expected = section_counts(file)
        if any(expected):
            found = dump(file)
            assert (len(found["types"]), len(found["protocols"]), len(found["conformances"])) == expected, file
            assert found["problems"] == [], file
            total += expected[0]
    assert total > 1000


@pytest.mark.skipif(harness.TARGET != "native", reason="an emulator or sanitizer takes memory of its own")
def test_a_large_app_needs_under_40_megabytes_beside_its_file():
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (40 << 20, 40 << 20))

    harness.talon("dump", real("swiftlint-macos-arm64"), preexec_fn=limit)
