"""Talon signs a slot on arm64e as the compiler does. Neither is run: this compares the assembly of the two."""

import re
from pathlib import Path

import harness
import macho
import pytest

pytestmark = pytest.mark.skipif(harness.TARGET != "native", reason="it does not depend on the target")

# The flags of a descriptor go in, as the metadata reader takes them apart.
PROBE = """
#include "arch/signing.h"
#include "meta/abi.h"
#define METHOD(flags) tl_schema_of_slot((flags) >> TL_METHOD_DISCRIMINATOR_SHIFT, (flags) & TL_METHOD_IS_ASYNC)
#define WITNESS(flags) tl_schema_of_slot((flags) >> TL_METHOD_DISCRIMINATOR_SHIFT, (flags) & TL_PROTOCOL_ENTRY_IS_ASYNC)
#define DESTRUCTOR tl_schema_of_slot(TL_DESTRUCTOR_DISCRIMINATOR, false)
const void *sign(const void *value, const void *slot) { return tl_pointer_sign(value, SCHEMA, slot); }
"""


@pytest.fixture(scope="module")
def assembly(tmp_path_factory):
    folder = tmp_path_factory.mktemp("signing")
    # An async function cannot be compiled without this one declaration.
    (folder / "Actor.swift").write_text("public protocol Actor: AnyObject {}\n")
    frontend = macho.frontend_with_sdk("arm64e")
    module = ["-emit-module", "-module-name", "_Concurrency", "Actor.swift", "-o", "_Concurrency.swiftmodule"]
    harness.tool(*frontend, *module, cwd=folder)
    source = Path(__file__).parent / "Signed.swift"
    return harness.tool(*frontend, "-I", folder, "-S", "-module-name", "Signed", source, "-o", "-").stdout


def talon_signs(schema):
    """The key, the discriminator and the use of the address, from the code that clang makes of tl_pointer_sign()."""
    flags = ["-target", "arm64e-apple-ios16", "-ffreestanding", "-fptrauth-calls", "-fptrauth-intrinsics", "-O2"]
    includes = ["-I", harness.ROOT / "lib", "-I", harness.ROOT / "lib/include"]
    words = [harness.TOOLCHAIN / "bin/clang", *flags, *includes, f"-DSCHEMA={schema}", "-S", "-xc", "-", "-o", "-"]
    code = harness.tool(*words, input=PROBE).stdout
    register, discriminator = re.search(r"movk\s+(x\d+), #(\d+), lsl #48", code).groups()
    key = re.search(rf"pac([id][ab])\s+x\d+, {register}\b", code)[1]
    assert register == "x1" or re.search(rf"mov\s+{register}, x1\b", code), "the slot's address is not mixed in"
    return key, int(discriminator)


def signed_slots(assembly, table):
    """What each address-diverse pointer of a table points to, with its key and discriminator."""
    body = re.search(rf"^{re.escape(table)}:\n(.*?)\n\n", assembly, re.MULTILINE | re.DOTALL)[1]
    return {name: (key, int(value)) for name, key, value in re.findall(r"\.quad\t(\S+)@AUTH\((\w+),(\d+),addr\)", body)}


def words_of(assembly, record):
    """The 32-bit fields of a descriptor, as text."""
    lines = re.search(rf"^{re.escape(record)}:\n((?:\t\.long.*\n)+)", assembly, re.MULTILINE)[1].splitlines()
    return [line.split()[1] for line in lines]


def flags_of(assembly, method):
    """A method's descriptor lies inside its class's."""
    record, offset = re.search(rf"{re.escape(method)}(?:,| =) (\S+)\+(\d+)", assembly).groups()
    return int(words_of(assembly, record)[int(offset) // 4]) % 2**32


@pytest.mark.parametrize(
    ("owner", "method", "first_declared", "key"),
    [
        ("4BaseC", "5plainyyF", "4BaseC", "ia"),
        ("4BaseC", "5totalSivg", "4BaseC", "ia"),
        ("4BaseC", "5totalSivM", "4BaseC", "ia"),
        ("4BaseC", "6sharedyyFZ", "4BaseC", "ia"),
        ("4BaseC", "5lateryyYaF", "4BaseC", "da"),
        ("7DerivedC", "3ownyyF", "7DerivedC", "ia"),
        ("7DerivedC", "5plainyyF", "4BaseC", "ia"),
        ("7DerivedC", "5lateryyYaF", "4BaseC", "da"),
    ],
)
def test_a_vtable_slot_is_signed_by_its_first_declaration(assembly, owner, method, first_declared, key):
    value = f"_$s6Signed{owner}{method}" + ("Tu" if key == "da" else "")
    emitted = signed_slots(assembly, f"_$s6Signed{owner}Mf")[value]
    assert emitted[0] == key
    assert talon_signs(f"METHOD({flags_of(assembly, f'_$s6Signed{first_declared}{method}Tq')}U)") == emitted


def test_the_destructor_is_signed_with_its_own_constant(assembly):
    assert talon_signs("DESTRUCTOR") == signed_slots(assembly, "_$s6Signed4BaseCMf")["_$s6Signed4BaseCfD"]


def test_a_witness_is_signed_by_its_requirement(assembly):
    flags = [int(word) % 2**32 for word in words_of(assembly, "_$s6Signed6PricedMp")[6::2]]
    emitted = [rule for name, rule in signed_slots(assembly, "_$s6Signed4ItemVAA6PricedAAWP").items() if "TW" in name]
    assert [key for key, _ in emitted] == ["ia", "da"]
    assert [talon_signs(f"WITNESS({each}U)") for each in flags] == emitted
