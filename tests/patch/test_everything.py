"""A real program does the same with every one of its functions diverted, and removal restores every byte."""

import random
import sys

import everything
import harness
import pytest

pytestmark = [
    pytest.mark.skipif(harness.TARGET == "asan", reason="a sanitized library cannot be preloaded alone"),
    pytest.mark.skipif(sys.platform != "linux", reason="it needs the sizes of ELF symbols"),
]
THREADS = pytest.mark.parametrize("threads", [{}, {"PATCH_THREADS": "1"}], ids=["alone", "threads"])


def check(program, least, **settings):
    output, figures = everything.run(program, **settings)
    assert output == harness.run(program).stdout
    assert figures["functions"] > 100
    assert figures["patched"] >= least * figures["functions"]
    assert figures["own_patched"] >= least * figures["own"]


@THREADS
def test_a_program_built_for_size(threads):
    check(everything.program("-Osize"), 0.99, **threads)


@THREADS
@pytest.mark.parametrize("library", ["libswiftCore", "libFoundationEssentials", "libswift_Concurrency", "libdispatch"])
def test_a_library_of_the_toolchain(library, threads):
    check(everything.program("-Osize"), 0.999, PATCH_IMAGE=library, **threads)


@pytest.mark.skipif(not harness.FULL_SCALE, reason="linking Foundation statically is slow; set TALON_TEST_SCALE=full")
@THREADS
@pytest.mark.parametrize(("level", "least"), [("-O", 0.999), ("-Osize", 0.99)])
def test_a_static_program(level, least, threads):
    check(everything.program(level, "-static-stdlib"), least, **threads)


@pytest.mark.skipif(bool(harness.EMULATOR), reason="the emulator chooses the addresses")
def test_with_threads_at_the_top_of_the_address_space():
    """A debugger loads libraries there, where most jumps that keep their last bytes have nowhere to go."""
    check(
        everything.program("-Osize"), 0.999, launcher=["setarch", "-R"], PATCH_IMAGE="libswiftCore", PATCH_THREADS="1"
    )


def packed_source():
    """Hundreds of methods of one to four bytes in a row, with no padding in reach."""
    bodies = ["() {}", "() -> Int { 0 }", "() -> Bool { true }", "() -> Double { 0 }", "() -> Int { %d }"]
    choose = random.Random(1).choice
    methods = [choose(bodies).replace("%d", str(index)) for index in range(400)]
    lines = ["open class Packed {", *(f"open func m{index}{body}" for index, body in enumerate(methods)), "}"]
    lines += ["public var packed = Packed()", *(f"print(packed.m{index}())" for index in range(0, len(methods), 3))]
    source = harness.BUILD / "Packed.swift"
    source.write_text("\n".join(lines))
    return source


@THREADS
def test_tiny_functions_that_are_packed_together(threads):
    unmerged = ["-Xllvm", "-swiftmergefunc-threshold=0"]
    check(harness.swift_program("Busy", packed_source(), "-Osize", *unmerged), 0.95, **threads)
