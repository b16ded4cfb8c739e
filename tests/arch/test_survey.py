"""The code reader on whole libraries, against Zydis, llvm-objdump and the files' own function tables."""

import re

import harness
import pytest
from everything import figures

SURVEY = harness.BUILD / "tests/arch_survey"
CORE = harness.runtime() / f"libswiftCore{harness.LIBRARY_SUFFIX}"
CALL, JUMP, BRANCH, CALL_INDIRECT, JUMP_INDIRECT, RETURN, TRAP, PADDING = range(1, 9)


def survey(*arguments):
    return figures(harness.run(SURVEY, *arguments).stdout)


def binaries():
    """The target's standard library, and a Mach-O program for each CPU if the corpus is there."""
    yield pytest.param([CORE], id="swiftCore")
    for arch in ("x86_64", "arm64"):
        program = harness.corpus("wallpaper-macos-fat")
        yield pytest.param([program, arch], id=arch, marks=pytest.mark.skipif(not program, reason="no corpus"))


@pytest.mark.skipif(harness.CPU != "x86_64", reason="the libraries of this target are not x86-64")
@pytest.mark.parametrize("library", sorted(harness.runtime().glob("*.so")), ids=lambda path: path.name)
def test_every_instruction_of_the_toolchain_decodes_as_zydis_decodes_it(library):
    counts = survey("zydis", library)
    assert counts["agrees"] > 0
    assert counts["disagrees"] == counts["refused"] == 0


def arm64_flow(mnemonic):
    if re.fullmatch(r"b\.\w+|[ct]bn?z", mnemonic):
        return BRANCH
    patterns = {"bl": CALL, "b": JUMP, "blr.*": CALL_INDIRECT, "br|bra[ab]z?": JUMP_INDIRECT, "ret.*": RETURN}
    patterns |= {"brk": TRAP, "nop|udf": PADDING}
    return next((flow for pattern, flow in patterns.items() if re.fullmatch(pattern, mnemonic)), 0)


def test_arm64_flows_and_targets_are_those_of_objdump():
    arguments = [CORE] if harness.CPU == "arm64" else [harness.corpus("wallpaper-macos-fat"), "arm64"]
    if not arguments[0]:
        pytest.skip("no corpus, and the libraries of this target are not arm64")
    ours = {}
    for line in harness.run(SURVEY, "listing", *arguments).stdout.splitlines():
        address, flow, target = line.split()
        ours[int(address, 16)] = int(flow), int(target, 16)
    objdump = [harness.TOOLCHAIN / "bin/llvm-objdump", "-d", "--no-show-raw-insn", "-j", ".text", "-j", "__text"]
    text = harness.tool(*objdump, *(f"--arch={arch}" for arch in arguments[1:]), arguments[0]).stdout
    flows, checked = {}, 0
    for address, mnemonic, operands in re.findall(r"^ *([0-9a-f]+): *\t(\S+)\t?(.*)", text, re.MULTILINE):
        flow, target = ours.get(int(address, 16), (0, 0))
        if mnemonic not in flows:
            flows[mnemonic] = arm64_flow(mnemonic)
        assert flow == flows[mnemonic] or mnemonic == ".long" or (mnemonic, flow) == ("udf", TRAP), (address, mnemonic)
        if mnemonic != ".long" and (named := re.search(r"^(?:.*, )?0x([0-9a-f]+)(?: <| ; |$)", operands)):
            assert target == int(named[1], 16), (address, mnemonic, operands)
            checked += 1
    assert checked > 10000


@pytest.mark.parametrize("binary", binaries())
def test_functions_end_where_the_file_says_and_can_be_patched(binary):
    counts = survey("ends", *binary)
    assert counts["functions"] > 500
    assert counts["early"] + counts["late"] + counts["failed"] < 0.06 * counts["functions"]
    assert counts["unpatchable"] <= 0.01 * counts["functions"]


@pytest.mark.parametrize("binary", binaries())
def test_a_scan_finds_what_walks_find_and_references_encode_as_they_were(binary):
    counts = survey("references", *binary)
    assert counts["references"] > 1000 and counts["found"] > 100
    assert counts["failed"] == counts["changed"] == counts["missed"] == 0
