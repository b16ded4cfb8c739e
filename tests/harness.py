"""What end-to-end tests and benchmarks share: the build's files, the compilers, and running programs."""

import hashlib
import lzma
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TALON_BUILD", ROOT / "build"))
TALON = BUILD / "bin" / "talon"
FULL_SCALE = os.environ.get("TALON_TEST_SCALE") == "full"
TOOLCHAIN = Path(shutil.which("swiftc")).resolve().parent.parent

LINK_TALON = ["-I", ROOT / "lib/include", "-L", BUILD / "lib", "-ltalon"]
LINK_TALON += ["-Xlinker", "-rpath", "-Xlinker", BUILD / "lib"]
IMPORT_TALON = ["-I", BUILD / "lib", *LINK_TALON]


def tool(*command, check=True, **options):
    """Runs a program of this machine and captures its output. With `check`, it must succeed."""
    options = {"text": True, "timeout": 600, "capture_output": True, **options}
    result = subprocess.run([str(word) for word in command], **options)
    assert not check or result.returncode == 0, f"{command}: {result.returncode}\n{result.stdout}\n{result.stderr}"
    return result


def run(program, *arguments, **options):
    """Runs a program built for the target under test."""
    return tool(program, *arguments, **options)


def talon(*arguments, **options):
    return run(TALON, *arguments, **options)


def swiftc(output, *arguments):
    """Runs swiftc to make the file named `output`, in a folder of its own, and returns its path.

    The result is kept for as long as the arguments, and the files that they name, stay the same.
    """
    key = hashlib.sha256(repr([output, *map(str, arguments)]).encode())
    for argument in arguments:
        if isinstance(argument, Path) and argument.is_file():
            key.update(argument.read_bytes())
    if BUILD / "lib" in arguments:
        key.update((BUILD / "lib/Talon.swiftmodule").read_bytes())
    folder = BUILD / "fixtures" / key.hexdigest()[:16]
    if not folder.exists():
        folder.parent.mkdir(exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=folder.parent))
        tool("swiftc", *arguments, "-o", output, cwd=draft)
        draft.rename(folder)
    return folder / output


def swift_program(module, *arguments):
    return swiftc(module, "-module-name", module, "-wmo", "-emit-module", "-emit-executable", *arguments)


def swift_library(module, *arguments):
    return swiftc(f"lib{module}.so", "-module-name", module, "-wmo", "-emit-module", "-emit-library", *arguments)


def using(library):
    """The swiftc arguments that import and link a result of swift_library()."""
    folder = library.parent
    return ["-I", folder, "-L", folder, f"-l{library.stem[3:]}", "-Xlinker", "-rpath", "-Xlinker", folder]


def cc(output, *arguments):
    """Compiles C for the target under test."""
    tool("cc", *arguments, "-o", output)
    return output


def stripped(binary, folder):
    """A copy of `binary` in `folder`, without its symbol table."""
    tool(TOOLCHAIN / "bin/llvm-objcopy", "--strip-all", binary, folder / binary.name)
    return folder / binary.name


def corpus(name):
    """The unpacked Mach-O file `name` from the folder that TALON_CORPUS names, or None if it is absent."""
    packed = Path(os.environ.get("TALON_CORPUS", ROOT.parent / "shared/corpus")) / f"{name}.xz"
    if not packed.exists():
        return None
    unpacked = BUILD / "fixtures" / name
    if not unpacked.exists():
        with tempfile.NamedTemporaryFile(dir=unpacked.parent, delete=False) as draft:
            draft.write(lzma.decompress(packed.read_bytes()))
        os.replace(draft.name, unpacked)
    return unpacked
