"""A call through the generated header, beside Swift's own call of the same method."""

import tempfile
from pathlib import Path

import harness

HERE = Path(__file__).parent


def main() -> None:
    counter = harness.swift_library("Counter", HERE / "Counter.swift", "-O")
    loops = harness.swift_library("Loops", HERE / "Loops.swift", "-O", *harness.using(counter))
    linking = [counter, loops, "-Wl,--allow-shlib-undefined"]
    print(f"{'A call, in ns':28}{'Swift':>8}{'header':>8}{'more':>8}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "counter.h").write_text(harness.talon("header", counter).stdout)
        for compiler in Path("gcc"), harness.TOOLCHAIN / "bin/clang":
            harness.tool(compiler, "-O2", "-I", folder, HERE / "loops.c", *linking, "-o", folder / "loops")
            for line in harness.run(folder / "loops").stdout.splitlines():
                call, *times = line.split("\t")
                swift, header = map(float, times)
                title = f"{call}, {compiler.name}"
                print(f"  {title:26}{swift:8.2f}{header:8.2f}{header - swift:+8.2f}{header / swift:7.2f}x")


if __name__ == "__main__":
    main()
