"""Usage: run_tidy.py BUILD JOBS

Runs clang-tidy on each of the project's C files that the build compiles, tests included.
"""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def is_clean(build: Path, source: Path) -> bool:
    result = subprocess.run(["clang-tidy", "--quiet", "-p", build, source], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main(build: Path, jobs: int) -> int:
    files = {Path(entry["file"]) for entry in json.loads((build / "compile_commands.json").read_text())}
    sources = sorted(file for file in files if file.suffix == ".c" and not file.is_relative_to(build))
    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(lambda source: is_clean(build, source), sources))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), int(sys.argv[2])))
