"""What a hooked Objective-C message that calls the original costs, beside a swizzle written by hand."""

import tempfile
from pathlib import Path

import harness

ROWS = {
    "plain": "no hook",
    "function": "function, calling next",
    "subclass": "subclass, calling super",
    "object": "one object, calling super",
}


def main() -> None:
    libraries = harness.BUILD / "lib"
    includes = ["-I", harness.ROOT / "lib/include", "-I", harness.ROOT / "tests/objc"]
    linking = ["-L", libraries, f"-Wl,-rpath,{libraries}", "-ltalon", "-lgnustep-base", "-lobjc"]
    with tempfile.TemporaryDirectory() as folder:
        program = harness.cc(
            Path(folder) / "messages", "-O2", "-std=gnu11", Path(__file__).with_name("messages.m"), *includes, *linking
        )
        taken = {name: float(value) for name, value in map(str.split, harness.run(program).stdout.splitlines())}
    peer = taken["swizzle"]
    print(f"Objective-C messages, beside method_setImplementation ({peer:.2f} ns)")
    for name, label in ROWS.items():
        print(f"  {label:28}{taken[name]:6.2f} ns {taken[name] / peer:5.2f}x")


if __name__ == "__main__":
    main()
