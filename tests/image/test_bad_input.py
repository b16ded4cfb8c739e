"""Each kind of file that cannot be read gets a message that says which kind it is."""

import os
import struct

import lief
import pytest
from harness import CPU, cc
from macho import macho_object
from probing import HERE, probe, refusal, shop, views


def changed(data, offset, layout, *values):
    data = bytearray(data)
    struct.pack_into(layout, data, offset, *values)
    return data


def elf():
    return shop("-Onone").read_bytes()


def macho():
    return views().read_bytes()


def encrypted(system):
    command = lief.parse(views())[lief.MachO.LoadCommand.TYPE.UUID].command_offset
    return changed(macho(), command, "<6I", 0x2C, 24, 0x4000, 0x4000, system, 0)


CASES = {
    "empty": (lambda: b"", "is not an ELF or Mach-O binary: it is empty"),
    "text": (lambda: b"hello\n", "is not an ELF or Mach-O binary"),
    "script": (lambda: b"#!/bin/sh\n", "it is a script"),
    "archive": (lambda: b"!<arch>\n", "it is a static library"),
    "xz": (lambda: b"\xfd7zXZ\0", "compressed with xz"),
    "java": (lambda: struct.pack(">2I", 0xCAFEBABE, 52) + bytes(64), "is not an ELF or Mach-O binary"),
    "elf32": (lambda: changed(elf(), 4, "B", 1), "is a 32-bit ELF file"),
    "elf-big-endian": (lambda: changed(elf(), 5, "B", 2), "big-endian"),
    "elf-riscv": (lambda: changed(elf(), 18, "<H", 243), "for another processor"),
    "elf-core": (lambda: changed(elf(), 16, "<H", 4), "core dump"),
    "macho32": (lambda: changed(macho(), 0, "<I", 0xFEEDFACE), "is a 32-bit Mach-O file"),
    "fat32": (lambda: struct.pack(">7I", 0xCAFEBABE, 1, 12, 9, 64, 0, 0), "is a 32-bit Mach-O file"),
    "fat-cut": (lambda: struct.pack(">7I", 0xCAFEBABE, 1, 0x100000C, 0, 64, 4096, 0), "is cut short"),
    "macho-object": (lambda: macho_object("Demo", HERE / "Views.swift").read_bytes(), "object file"),
    "macho-commands": (lambda: changed(macho(), 36, "<I", 0), "is damaged: its load commands"),
    "encrypted": (lambda: encrypted(1), "is encrypted"),
}


@pytest.mark.parametrize("case", CASES)
def test_names_the_kind(case, tmp_path):
    make, message = CASES[case]
    (tmp_path / "input").write_bytes(make())
    assert message in refusal(tmp_path / "input")


def test_a_decrypted_file_is_read(tmp_path):
    (tmp_path / "input").write_bytes(encrypted(0))
    assert dict(probe("info", tmp_path / "input"))["swift"] == "1"


@pytest.mark.parametrize("whole", [elf, macho])
def test_a_file_cut_anywhere_is_called_cut_short(whole, tmp_path):
    data = whole()
    for size in 5, 40, 100, 3000, len(data) // 2, len(data) - 1:
        (tmp_path / "input").write_bytes(data[:size])
        assert "is cut short" in refusal(tmp_path / "input")


def test_what_is_not_a_file(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent")
    assert "is a folder" in refusal(tmp_path)
    (tmp_path / "Empty.app").mkdir()
    assert "no main binary" in refusal(tmp_path / "Empty.app")
    os.mkfifo(tmp_path / "pipe")
    assert "is not a regular file" in refusal(tmp_path / "pipe")


def test_no_swift_and_an_object_file(tmp_path):
    assert "has no Swift in it" in refusal(cc(tmp_path / "c", HERE / "linked.c"), command="swift")
    assert "must be linked first" in refusal(cc(tmp_path / "c.o", "-c", HERE / "linked.c"))


def test_a_thin_file_of_another_architecture():
    assert f"lacks the architecture ppc; it has {CPU}" in refusal(shop("-Onone"), "ppc")
    assert "lacks the architecture x86_64; it has arm64" in refusal(views(), "x86_64")


def test_a_broken_chain_is_noted_and_the_rest_is_read(tmp_path):
    parsed = lief.parse(views())
    last = max(rebase.address for rebase in parsed.relocations)
    [link] = struct.unpack_from("<Q", macho(), last)
    (tmp_path / "input").write_bytes(changed(macho(), last, "<Q", link | 0xFFF << 51))
    assert dict(probe("info", tmp_path / "input"))["damage"] == "a chain of fixups is broken"
    assert probe("objc", tmp_path / "input") == probe("objc", views())
