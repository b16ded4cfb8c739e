"""Programs that check hooks from the inside, with fixtures/Expect.swift."""

import os
from pathlib import Path

from harness import IMPORT_TALON, run, swift_program, talon

os.environ["SWIFT_BACKTRACE"] = "enable=no"
FIXTURES = Path(__file__).parent / "fixtures"


def sources(*names):
    return [FIXTURES / f"{name}.swift" for name in names]


def program(*arguments):
    return swift_program("App", "-parse-as-library", *IMPORT_TALON, *sources("Expect"), *arguments)


def hookable(module):
    return ["-O", *talon("flags", module).stdout.split()]


def passes(binary, *arguments, **options):
    result = run(binary, *arguments, check=False, timeout=60, **options)
    lines = result.stdout.splitlines()
    others = [line for line in lines if not line.startswith("ok ")]
    assert others == ["done"] and len(lines) > 1, "\n".join([str(binary), *others, *lines[-1:], result.stderr[:700]])
    assert result.returncode == 0
