"""What `make install` and the Debian package give a user."""

import re
import shlex
import shutil
import subprocess

import harness
import pytest
from harness import BUILD, ROOT, tool

HELLO = ROOT / "examples/hello"
HOOKED, PLAIN = "before\nhello\nafter\n", "hello\n"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has been moved, to a path with a space and another script."""
    parent = tmp_path_factory.mktemp("prefix")
    harness.install(parent / "first")
    return (parent / "first").rename(parent / "my τάλως")


@pytest.fixture(scope="module")
def greeters():
    library = harness.swift_library("Greeters", HELLO / "Greeters.swift")
    return [library, f"-Wl,-rpath,{library.parent}"]


def assert_demo_works(prefix):
    output = tool(HELLO / "demo.sh", prefix).stdout
    assert re.sub(r"^[#$] .*\n|^\n", "", output, flags=re.MULTILINE) == 2 * (HOOKED + PLAIN) + PLAIN + HOOKED


def defined_names(*arguments):
    return set(tool("nm", "--defined-only", "--extern-only", "--just-symbols", *arguments).stdout.split())


def test_the_main_job_runs_from_swift_from_c_and_through_the_command(prefix):
    assert_demo_works(prefix)


def test_no_installed_file_needs_the_checkout(prefix):
    files = [file for file in prefix.rglob("*") if file.is_file()]
    assert files and [file for file in files if f"{ROOT}/".encode() in file.read_bytes()] == []


def test_exactly_the_declared_names_are_exported(prefix):
    headers = "".join(header.read_text() for header in prefix.glob("include/talon/*.h"))
    declared = set(re.findall(r"^TALON_API [^;(]*?\b(talon_\w+) ?[(;\[]", headers, re.MULTILINE))
    shared, static = defined_names("--dynamic", prefix / "lib/libtalon.so"), defined_names(prefix / "lib/libtalon.a")
    assert {name for name in shared | static if not name.startswith("talon_")} == set()
    assert declared - shared == set() and shared - static == set() and "talon_replace" in declared
    assert defined_names("--dynamic", prefix / "lib/talon/libtalon-agent.so") == {"__libc_start_main"}


def test_the_library_needs_only_libc_and_does_nothing_at_start_up(prefix):
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", tool("readelf", "--dynamic", prefix / "lib/libtalon.so").stdout)
    assert [name for name in needed if not name.startswith(("libc.", "ld-linux"))] == []
    assert not re.search(r"\.init_array|\.ctors", tool("readelf", "--sections", prefix / "lib/libtalon.a").stdout)


def test_no_binary_asks_for_an_executable_stack(prefix):
    for binary in ("bin/talon", "lib/libtalon.so", "lib/talon/libtalon-agent.so"):
        assert re.search(r"GNU_STACK.* RW ", tool("readelf", "--segments", "--wide", prefix / binary).stdout)


@pytest.mark.parametrize("compiler", [["gcc", "-xc", "-std=c11"], ["clang", "-xc++", "-std=c++17"]])
def test_each_header_compiles_alone(prefix, compiler):
    umbrella = tool(*compiler, "-M", "-I", prefix / "include", "-", input="#include <talon/talon.h>").stdout
    for header in prefix.glob("include/talon/*.h"):
        strict = ["-Wall", "-Wextra", "-Werror", "-fsyntax-only"]
        tool(*compiler, *strict, "-I", prefix / "include", "-", input=f"#include <talon/{header.name}>")
        assert f"/{header.name}" in umbrella, f"talon.h lacks {header.name}"


def test_pkg_config_links_the_static_library(prefix, greeters, tmp_path):
    options = tool(
        "pkg-config", "--static", "--cflags", "--libs", "talon", env=harness.environment_for(prefix), text=False
    )
    words = shlex.split(options.stdout.decode("latin-1"))
    words = [word.encode("latin-1").decode().replace("-ltalon", "-l:libtalon.a") for word in words]
    program = harness.cc(tmp_path / "static", HELLO / "from_c.c", *greeters, *words)
    assert tool(program).stdout == HOOKED + PLAIN
    assert "libtalon" not in tool("readelf", "--dynamic", program).stdout


def test_cmake_finds_both_libraries(prefix, greeters, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(user C)
        find_package(talon 0.1 REQUIRED)
        foreach(kind talon static)
          add_executable(${{kind}} "{HELLO}/from_c.c")
          target_link_libraries(${{kind}} talon::${{kind}} "{greeters[0]}")
        endforeach()""")
    tool("cmake", "-S", tmp_path, "-B", tmp_path / "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    tool("cmake", "--build", tmp_path / "build")
    for kind in ("talon", "static"):
        assert tool(tmp_path / "build" / kind).stdout == HOOKED + PLAIN


def test_the_man_page_renders_with_every_option(prefix):
    page = tool("man", "--warnings", "--encoding=ascii", "--local-file", prefix / "share/man/man1/talon.1")
    assert page.stderr == ""
    for source in ROOT.glob("cli/cmd_*.c"):
        options = harness.talon("help", source.stem.removeprefix("cmd_")).stdout
        for option in set(re.findall(r"^ {2}(?:-\w,| {3}) (--[\w-]+)", options, re.MULTILINE)) - {"--help"}:
            assert option in page.stdout


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("talon ru", "run"),
        ("talon run --pa", "--patch --partial"),
        ("talon run --replace --pa", ""),
        ("talon run -- x --pa", ""),
    ],
)
def test_bash_completes(prefix, line, expected):
    script = 'source "$1"; COMP_WORDS=($2); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _talon; echo "${COMPREPLY[*]}"'
    completion = prefix / "share/bash-completion/completions/talon"
    assert tool("bash", "-c", script, "-", completion, line).stdout == f"{expected}\n"


@pytest.mark.parametrize(("line", "expected"), [("talon ru", "talon run"), ("talon run --wat", "talon run --watch")])
def test_zsh_completes(prefix, line, expected):
    # Completion needs a terminal. The line is completed, and then echoed in place of being run.
    script = r"""
        zmodload zsh/zpty
        zpty shell zsh -f -i
        zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -u -D; talon() { echo ran:talon \$*:; }"
        zpty -w shell "$2"$'\t'
        zpty -r shell output '*ran:talon [a-z]*:*'
        zpty -d shell
        print -r -- "$output"
    """
    output = tool("zsh", "-f", "-c", script, "-", prefix / "share/zsh/site-functions", line, timeout=60).stdout
    assert f"ran:{expected}:" in output


def test_the_debian_package_installs_and_runs_the_main_job(tmp_path):
    tool("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("talon_*.deb")
    assert "libjson-c" in tool("dpkg-deb", "--field", package, "Depends").stdout
    # dpkg installs into a root of the test's own, and checks the dependencies against a copy of this machine's list.
    root = tmp_path / "root"
    for folder in ("info", "updates"):
        (root / "var/lib/dpkg" / folder).mkdir(parents=True)
    shutil.copy("/var/lib/dpkg/status", root / "var/lib/dpkg")
    dpkg = ["dpkg", f"--root={root}", f"--log={tmp_path}/log", "--force-not-root", "--force-script-chrootless"]
    tool(*dpkg, "--install", package, stdin=subprocess.DEVNULL)
    assert_demo_works(root / "usr")
    tool(*dpkg, "--remove", "talon")
    assert not (root / "usr/bin/talon").exists()
