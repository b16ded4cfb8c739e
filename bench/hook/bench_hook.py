"""What a replaced call costs beside @_dynamicReplacement, and what installing a hook costs."""

import statistics
import subprocess
from pathlib import Path

import harness

HERE = Path(__file__).parent
HOOKS = 20
PROCESSES = 9


def figures(program: Path) -> dict[str, float]:
    lines = subprocess.run(harness.command(program), capture_output=True, text=True, check=True).stdout.splitlines()
    return {name: float(value) for name, value in map(str.split, lines)}


def compare_calls(title: str, *flags: str) -> None:
    target = harness.swift_library("Target", HERE / "Target.swift", "-O", "-disable-cmo", *flags)
    arguments = ["-O", "-parse-as-library", *harness.using(target), *harness.IMPORT_TALON]
    taken = figures(harness.swift_program("Calls", HERE / "Calls.swift", *arguments))
    rows = [
        ("replaced, no super", "replaced", "a plain vtable call", "plain"),
        ("replaced, with super", "super", "@_dynamicReplacement", "peer"),
        ("two hooks, with super", "stacked", "@_dynamicReplacement", "peer"),
        ("one object, with super", "object", "@_dynamicReplacement", "peer"),
        ("direct call and original", "direct", "@_dynamicReplacement", "peer-direct"),
    ]
    print(title)
    for label, own, peer_label, peer in rows:
        print(f"  {label:26}{taken[own]:6.2f} ns {taken[own] / taken[peer]:5.2f}x {peer_label} ({taken[peer]:.2f} ns)")


def written(name: str, lines: list[str]) -> Path:
    path = harness.FIXTURES / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines))
    return path


def crowd(count: int) -> list[str]:
    """Families of ten: a base class and nine subclasses."""
    lines = []
    for i in range(count):
        if i % 10 == 0:
            method = f"@inline(never) open func m(_ n: Int) -> Int {{ n &* {i + 2} &+ k }}"
            lines.append(f"open class C{i} {{ public final var k = {i}; {method} }}")
        else:
            lines.append(f"open class C{i}: C{i // 10 * 10} {{}}")
    return lines


def time_installs(count: int) -> None:
    library = harness.swift_library("Crowd", written(f"Crowd{count}.swift", crowd(count)), "-O")
    override = "override func m(_ n: Int) -> Int { super.m(n) &+ %d }"
    lines = [f"final class H{i}: C{i * 10} {{ {override % (i + 1)} }}" for i in range(HOOKS)]
    lines += ["import Crowd", f"let hooks: [AnyClass] = [{', '.join(f'H{i}.self' for i in range(HOOKS))}]"]
    sources = [HERE / "Install.swift", written("CrowdHooks.swift", lines)]
    program = harness.swift_program("Install", *sources, "-O", *harness.using(library), *harness.IMPORT_TALON)
    runs = [figures(program) for _ in range(PROCESSES)]
    taken = {name: statistics.median(run[name] for run in runs) for name in runs[0]}
    print(f"Installing, with Foundation and {count:,} classes")
    print(f"  {'the first hook':26}{taken['first']:8.0f} us")
    print(f"  {'each further hook class':26}{taken['later']:8.0f} us")
    print(f"  {'the same class again':26}{taken['again']:8.0f} us")
    print(f"  {'removing':26}{taken['remove']:8.0f} us")
    print(f"  {f'memory, with {HOOKS} hooks':26}{taken['memory']:8.0f} KB")


def main() -> None:
    compare_calls("A call into an optimised library")
    compare_calls("The same with library evolution", "-enable-library-evolution")
    for count in (500, 5000):
        time_installs(count)


if __name__ == "__main__":
    main()
