"""What end-to-end tests and benchmarks share: the build's files, the compilers, and running programs."""

import functools
import hashlib
import json
import lzma
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Result = subprocess.CompletedProcess[Any]

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TALON_BUILD", ROOT / "build"))
TALON = BUILD / "bin" / "talon"
FULL_SCALE = os.environ.get("TALON_TEST_SCALE") == "full"
# This machine's own toolchain, for tools and real programs. The target's libraries are in runtime().
TOOLCHAIN = Path(shutil.which("swiftc") or "swiftc").resolve().parent.parent
LIBRARY_SUFFIX = ".dylib" if sys.platform == "darwin" else ".so"
# Builds that use the same compiler share their fixtures.
FIXTURES = ROOT / "build/fixtures"

_target = dict(line.split("=", 1) for line in (BUILD / "target.txt").read_text().splitlines())
TARGET = _target["name"]  # "native", "swift-6.0", "arm64" or "asan"
CPU = "x86_64" if _target["cpu"] == "x86_64" else "arm64"
SWIFTC = _target["swiftc"]
CC = [word for word in _target["cc"].split(";") if word]
EMULATOR = [word for word in _target["emulator"].split(";") if word]
SYSROOT = Path(_target["sysroot"] or "/")

os.environ["TALON_SWIFTC"] = SWIFTC
if TARGET == "asan":
    # Fixtures are built without the sanitizer, so its runtime is not the first library that they load.
    os.environ["ASAN_OPTIONS"] = "verify_asan_link_order=0"

LINK_TALON: list[str | Path] = ["-I", ROOT / "lib/include", "-L", BUILD / "lib", "-ltalon"]
LINK_TALON += ["-Xlinker", "-rpath", "-Xlinker", BUILD / "lib"]
IMPORT_TALON: list[str | Path] = ["-I", BUILD / "lib", *LINK_TALON]


def tool(*words: object, check: bool = True, **options: Any) -> Result:
    """Runs a program of this machine and captures its output. With `check`, it must succeed."""
    options = {"text": True, "timeout": 600, "capture_output": True, **options}
    result = subprocess.run([str(word) for word in words], **options)
    assert not check or result.returncode == 0, f"{words}: {result.returncode}\n{result.stdout}\n{result.stderr}"
    return result


def command(program: object, *arguments: object) -> list[str]:
    """The words that start a program built for the target under test, for subprocess.Popen."""
    return [str(word) for word in (*EMULATOR, program, *arguments)]


def run(program: object, *arguments: object, **options: Any) -> Result:
    """Runs a program built for the target under test."""
    return tool(*command(program, *arguments), **options)


def talon(*arguments: object, **options: Any) -> Result:
    return run(TALON, *arguments, **options)


@functools.cache
def runtime() -> Path:
    """The folder of the target's Swift libraries, such as libswiftCore and libFoundation."""
    return Path(json.loads(tool(SWIFTC, "-print-target-info").stdout)["paths"]["runtimeLibraryPaths"][0])


def swiftc(output: str, *arguments: object) -> Path:
    """Runs swiftc to make the file named `output`, in a folder of its own, and returns its path.

    The result is kept for as long as the arguments, and the files that they name, stay the same.
    """
    key = hashlib.sha256(repr([SWIFTC, output, *map(str, arguments)]).encode())
    for argument in arguments:
        if isinstance(argument, Path) and argument.is_file():
            key.update(argument.read_bytes())
    if BUILD / "lib" in arguments:
        for interface in sorted([*BUILD.glob("lib/Talon.swiftmodule"), *ROOT.glob("lib/include/talon/*.h")]):
            key.update(interface.read_bytes())
    folder = FIXTURES / key.hexdigest()[:16]
    if not folder.exists():
        FIXTURES.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=FIXTURES) as draft:
            tool(SWIFTC, *arguments, "-o", output, cwd=draft)
            try:
                os.rename(draft, folder)
            except OSError:
                assert folder.exists(), "only another test that built the same fixture may be in the way"
    return folder / output


def swift_program(module: str, *arguments: object) -> Path:
    return swiftc(module, "-module-name", module, "-wmo", "-emit-module", "-emit-executable", *arguments)


def swift_library(module: str, *arguments: object) -> Path:
    name = f"lib{module}{LIBRARY_SUFFIX}"
    return swiftc(name, "-module-name", module, "-wmo", "-emit-module", "-emit-library", *arguments)


def using(library: Path) -> list[str | Path]:
    """The swiftc arguments that import and link a result of swift_library()."""
    folder = library.parent
    return ["-I", folder, "-L", folder, f"-l{library.stem[3:]}", "-Xlinker", "-rpath", "-Xlinker", folder]


def cc(output: Path, *arguments: object) -> Path:
    """Compiles C for the target under test."""
    # A sanitizer's runtime cannot be linked into a static program.
    is_plain = TARGET == "asan" and {"-static", "-static-pie"} & set(arguments)
    tool(*(CC[:1] if is_plain else CC), *arguments, "-o", output)
    return output


def stripped(binary: Path, folder: Path) -> Path:
    """A copy of `binary` in `folder`, without its symbol table."""
    tool(TOOLCHAIN / "bin/llvm-objcopy", "--strip-all", binary, folder / binary.name)
    return folder / binary.name


def corpus(name: str) -> Path | None:
    """The unpacked Mach-O file `name` from the folder that TALON_CORPUS names, or None if it is absent."""
    packed = Path(os.environ.get("TALON_CORPUS", ROOT.parent / "shared/corpus")) / f"{name}.xz"
    if not packed.exists():
        return None
    unpacked = FIXTURES / name
    if not unpacked.exists():
        FIXTURES.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=unpacked.parent, delete=False) as draft:
            draft.write(lzma.decompress(packed.read_bytes()))
        os.replace(draft.name, unpacked)
    return unpacked


def install(prefix: Path) -> dict[str, str]:
    """Installs the build in `prefix`, and returns an environment in which the command and pkg-config find it."""
    tool("cmake", "--install", BUILD, "--prefix", prefix)
    return environment_for(prefix)


def environment_for(prefix: Path) -> dict[str, str]:
    paths = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
    return {**os.environ, **paths, "TALON_PREFIX": str(prefix)}
