"""Usage: scripts/check-apple [TARGET]...

Compiles all of lib/ for macOS and iOS with warnings as errors, and links it, the agent with it, for macOS.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
_package = importlib.util.find_spec("ziglang")
assert _package and _package.origin, "run scripts/check-apple, which installs zig"
ZIG_HOME = Path(_package.origin).parent
ZIG = ZIG_HOME / "zig"

WARNINGS = ["-Wall", "-Wextra", "-Wconversion", "-Wmissing-prototypes", "-Wstrict-prototypes", "-Werror"]
FLAGS = ["-std=gnu11", "-fvisibility=hidden", "-D_GNU_SOURCE", "-I", ROOT / "lib", "-I", ROOT / "lib/include"]
# zig has the macOS headers alone, which serve iOS too.
HEADERS = ["-nostdinc", "-isystem", ZIG_HOME / "lib/include", "-isystem", ZIG_HOME / "lib/libc/include/any-darwin-any"]
POINTER_AUTH = ("-fptrauth-calls", "-fptrauth-returns", "-fptrauth-intrinsics")

# Compiles only if the code for pointer authentication, and for a system that forbids writing code, is what is chosen.
PROBE = """
#include "arch/signing.h"
#include <TargetConditionals.h>
#if defined(TL_POINTER_AUTH) != EXPECT_POINTER_AUTH || TARGET_OS_IPHONE != EXPECT_IOS
#error "the target is not the one that was asked for"
#endif
"""


@dataclass(frozen=True)
class Target:
    triple: str
    flags: tuple[str, ...] = ()
    linked_as: str | None = None


TARGETS = {
    "macos-arm64": Target("arm64-apple-macos13", linked_as="aarch64-macos.13.0"),
    "macos-x86_64": Target("x86_64-apple-macos13", linked_as="x86_64-macos.13.0"),
    "ios-arm64": Target("arm64-apple-ios16"),
    "ios-arm64e": Target("arm64e-apple-ios16", POINTER_AUTH),
}


def zig(*words: object) -> bool:
    result = subprocess.run([str(word) for word in (ZIG, *words)], capture_output=True, text=True, check=False)
    sys.stdout.write(result.stdout + result.stderr)
    return result.returncode == 0


def check(target: Target, folder: Path) -> bool:
    probe = folder / "probe.c"
    probe.write_text(PROBE)
    expectations = [f"-DEXPECT_POINTER_AUTH={int(bool(target.flags))}", f"-DEXPECT_IOS={int('ios' in target.triple)}"]
    sources = [
        probe,
        *sorted(ROOT.glob("lib/**/*.[cS]")),
        *(sorted(ROOT.glob("agent/*.c")) if target.linked_as else []),
    ]
    objects = [folder / f"{index}-{source.stem}.o" for index, source in enumerate(sources)]
    compiler = ["clang", "-target", target.triple, *target.flags, *HEADERS, *FLAGS, *WARNINGS, *expectations]
    with ThreadPoolExecutor(int(os.environ.get("JOBS", os.cpu_count() or 1))) as pool:
        compiled = list(pool.map(lambda source, output: zig(*compiler, "-c", source, "-o", output), sources, objects))
    if not all(compiled) or not target.linked_as:
        return all(compiled)
    return zig("cc", "-target", target.linked_as, "-shared", *objects, "-o", folder / "libtalon.dylib")


def main() -> int:
    names = sys.argv[1:] or list(TARGETS)
    if not set(names) <= set(TARGETS):
        sys.exit(f"{__doc__}\nThe targets are: {' '.join(TARGETS)}")
    failed = 0
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            passed = check(TARGETS[name], Path(folder))
        print(f"{name}: {'FAILED' if not passed else 'compiled and linked' if TARGETS[name].linked_as else 'compiled'}")
        failed += not passed
    print(f"{len(names) - failed} passed, {failed} failed, 0 skipped")
    return 1 if failed else 0


sys.exit(main())
