"""Runs the libFuzzer targets, each from the seeds that tests/fuzz/NAME_seeds.py makes and with NAME.dict."""

import argparse
import runpy
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent / "tests/fuzz"
QUICK_RUNS = 20000
QUICK_SECONDS = 15


def write_seeds(name: str, folder: Path) -> None:
    recipe = SOURCES / f"{name}_seeds.py"
    for number, seed in enumerate(runpy.run_path(str(recipe))["seeds"]() if recipe.exists() else ()):
        (folder / str(number)).write_bytes(seed.read_bytes() if isinstance(seed, Path) else seed)


def fuzz(build: Path, name: str, seconds: int | None) -> bool:
    findings = build / "findings"
    findings.mkdir(exist_ok=True)
    command = [str(build / "tests" / f"{name}_fuzz"), f"-artifact_prefix={findings}/{name}-", "-timeout=20"]
    if (dictionary := SOURCES / f"{name}.dict").exists():
        command.append(f"-dict={dictionary}")
    if seconds is None:
        command += ["-seed=1", f"-runs={QUICK_RUNS}", f"-max_total_time={QUICK_SECONDS}"]
    else:
        corpus = build / "corpus" / name
        corpus.mkdir(parents=True, exist_ok=True)
        command += [f"-max_total_time={seconds}", str(corpus)]
    with tempfile.TemporaryDirectory() as seeds:
        write_seeds(name, Path(seeds))
        result = subprocess.run([*command, seeds], capture_output=True, text=True, errors="replace")
    lines = result.stderr.splitlines()
    print(f"{name}: " + "\n".join(lines[-80:] if result.returncode else lines[-1:]), flush=True)
    return result.returncode == 0


def main() -> int:
    known = sorted(source.name.removesuffix("_fuzz.c") for source in SOURCES.glob("*_fuzz.c"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--name", choices=known, help="run only this target")
    parser.add_argument("--seconds", type=int, help="for each target; the default is a short run with a fixed seed")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    names = [options.name] if options.name else known
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(lambda name: fuzz(options.build, name, options.seconds), names))
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
