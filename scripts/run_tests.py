"""Usage: run_tests.py BUILD [CTEST_OPTION]...

Runs CTest, and ends with the number of single tests that passed, failed and were skipped.
"""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

CMOCKA_RESULT = re.compile(r"^\[ +(PASSED|FAILED|SKIPPED) +\] (?:\S+: )?(\d+) test\(s\)", re.MULTILINE)
PYTEST_RESULT = re.compile(r"(\d+) (passed|failed|skipped|error)s?(?=.* in [\d.]+s)")
SKIP_REASON = re.compile(r"^(?:SKIPPED \[\d+\]|\[  SKIPPED \](?= \S+$)) (.*)$", re.MULTILINE)


def count(program: ElementTree.Element) -> Counter[str]:
    """The results that one test program printed. A program that died before its summary counts as one failure."""
    output = program.findtext("system-out", "")
    counts: Counter[str] = Counter()
    for result, number in CMOCKA_RESULT.findall(output):
        counts[result.lower()] += int(number)
    for number, result in PYTEST_RESULT.findall(output.rstrip().rpartition("\n")[2]):
        counts["failed" if result == "error" else result] += int(number)
    if program.get("status") == "fail":
        counts["failed"] = max(counts["failed"], 1)
    elif program.get("status") != "run":
        counts["skipped"] = max(counts["skipped"], 1)
    elif not counts:
        counts["passed"] = 1
    return counts


def main(build: Path, options: list[str]) -> int:
    report = build.resolve() / "Testing/results.xml"
    report.unlink(missing_ok=True)
    whole_output = ["--test-output-size-passed", str(1 << 24), "--test-output-size-failed", str(1 << 24)]
    command = ["ctest", "--test-dir", str(build), "--output-on-failure", "--no-tests=error", "--no-label-summary"]
    status = subprocess.run([*command, *whole_output, "--output-junit", str(report), *options]).returncode
    totals: Counter[str] = Counter()
    for program in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        totals += count(program)
        for reason in dict.fromkeys(SKIP_REASON.findall(program.findtext("system-out", ""))):
            print(f"Skipped in {program.get('name')}: {reason}")
    print(f"{totals['passed']} passed, {totals['failed']} failed, {totals['skipped']} skipped")
    return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
