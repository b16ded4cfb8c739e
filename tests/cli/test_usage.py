"""Help, the version and usage errors, which all come from the command table."""

import re
import subprocess

import harness
import pytest
from harness import talon

COMMANDS = sorted(source.stem.removeprefix("cmd_") for source in harness.ROOT.glob("cli/cmd_*.c"))


def test_the_version_is_the_newest_in_the_changelog():
    newest = re.search(r"^## (\S+)", (harness.ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1]
    assert talon("--version").stdout == f"talon {newest}\n"


def test_the_overview_lists_every_command():
    listed = talon("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    assert re.findall(r"^  (\w+)", listed, re.MULTILINE) == COMMANDS


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_help_with_examples(name):
    text, _, examples = talon(name, "--help").stdout.partition("Examples:\n")
    assert text.startswith(f"usage: talon {name} ") and f"talon {name}" in examples
    assert talon("help", name).stdout == f"{text}Examples:\n{examples}"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([], "usage: talon COMMAND"),
        (["frob\x1b"], "there is no command 'frob\\x1b'"),
        (["help", "--frob"], "unknown option --frob"),
        (["help", "-" + "z" * 1000], "unknown option -z\n"),
        (["help", "--man=x"], "this option takes no value: --man=x"),
        (["help", "--completion"], "a value must follow --completion"),
        (["help", "--completion", "fish"], "choose bash or zsh"),
        (["help", "run", "more"], "unexpected argument more"),
    ],
)
def test_bad_usage_says_what_is_wrong(words, expected):
    result = talon(*words, check=False)
    assert (result.returncode, result.stdout) == (2, "") and expected in result.stderr


def test_output_that_cannot_be_written_is_an_error():
    with open(__file__) as read_only:
        result = talon("--help", check=False, capture_output=False, stdout=read_only, stderr=subprocess.PIPE)
    assert result.returncode == 1 and "cannot write the output" in result.stderr
