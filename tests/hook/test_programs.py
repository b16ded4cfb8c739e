"""Hooks in programs of every build, and in processes where much else is going on."""

import os
import shutil
import sys

import pytest
from harness import BUILD, ROOT, TARGET, cc, run, stripped, swift_library, swift_program, talon, using
from scenario import passes, program, sources

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these are the linkers and the loader of Linux")

LINKS = {
    "gold": ["-use-ld=gold"],
    "bfd": ["-use-ld=bfd"],
    "lld, full RELRO": ["-use-ld=lld", "-Xlinker", "-znow", "-Xlinker", "-zrelro"],
    "LTO": ["-use-ld=lld", "-lto=llvm-full"],
    "not position-independent": ["-Xclang-linker", "-no-pie"],
    "static runtime": ["-static-stdlib"],
    "for size": ["-Osize"],
}
ANYWHERE = ["lld, full RELRO", "not position-independent", "for size"]


@pytest.mark.parametrize("link", LINKS)
def test_however_the_program_was_linked(link, tmp_path):
    if TARGET != "native" and link not in ANYWHERE:
        pytest.skip("this is tried with the machine's own toolchain")
    arguments = ["-O", *LINKS[link], *sources("Linked")]
    if link == "static runtime":
        module = sorted((ROOT / "swift").glob("*.swift"))
        includes = ["-I", ROOT / "lib/include"]
        library = swift_library("Talon", "-static", *includes, *module)
        folder = ["-I", library.parent, *includes, library, BUILD / "lib/libtalon_internal.a"]
        app = swift_program("App", "-parse-as-library", *folder, *sources("Expect"), *arguments)
    else:
        app = program(*arguments)
    passes(app)
    passes(stripped(app, tmp_path))


def test_signals_loading_exit_and_files_replaced_on_disk(tmp_path):
    library = swift_library("Shop", "-Onone", *sources("Shop"))
    app = shutil.copy(program("-Onone", *using(library), *sources("Upheaval")), tmp_path)
    (tmp_path / "other.c").write_text("int other(void) { return 1; }")
    other = cc(tmp_path / "libother.so", "-shared", tmp_path / "other.c")
    passes(app, app, shutil.copy(library, tmp_path), other, env={**os.environ, "LD_LIBRARY_PATH": str(tmp_path)})


def test_a_method_of_foundation_is_replaced_in_an_unchanged_program():
    app, patch = swift_program("App", "-O", *sources("Encodes")), swift_library("Fix", "-O", *sources("Sorted"))
    assert not run(app).stdout.startswith("sorted")
    assert talon("run", "--patch", patch, "--replace", "Fix.Sorted", app).stdout == 'sorted {"a":3,"b":1,"c":2}\n'


@pytest.mark.skipif(TARGET == "asan", reason="the static library would need the sanitizer's runtime")
def test_a_program_with_its_own_copy_of_the_library_has_one_set_of_hooks():
    library = swift_library("Shop", "-Onone", *sources("Shop"))
    app = swift_program(
        "App", "-I", ROOT / "lib/include", *using(library), *sources("Guest"), BUILD / "lib/libtalon_internal.a"
    )
    assert run(app).stdout.split() == ["3", "true", "30", "true", "30"]
    assert talon("run", "--replace", "App.Outer", app).stdout.split() == ["4", "true", "40", "false", "4"]
