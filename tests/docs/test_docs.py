"""Runs the examples of every page, and follows its links. docs/development.md says how examples are marked."""

import contextlib
import os
import re
import shlex
import shutil
import signal
import subprocess
from dataclasses import dataclass

import harness
import pytest
from harness import ROOT

PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")])
FENCE = re.compile(r"^( *)```(\w*) *(.*)\n((?:.*\n)*?) *```$", re.MULTILINE)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
NOT_RUN = {"sh", "text", "json"}
END_OF_COMMAND = "\x1e"

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@dataclass
class Fence:
    line: int
    language: str
    attribute: str
    text: str


def fences(page):
    source = page.read_text()
    for match in FENCE.finditer(source):
        indent, language, attribute, text = match.groups()
        text = "".join(line.removeprefix(indent) for line in text.splitlines(keepends=True))
        yield Fence(source.count("\n", 0, match.start()) + 1, language, attribute, text)


def fits(expected, actual):
    """Whether the output is as shown. "..." stands for any text; alone on a line, also for no line at all."""
    expected, actual = (re.sub(r"[ \t]+$", "", text, flags=re.MULTILINE).strip("\n") for text in (expected, actual))
    pieces = re.split(r"^\.\.\.$\n?|\n\.\.\.\Z|\.\.\.", expected, flags=re.MULTILINE)
    return re.fullmatch(".*?".join(map(re.escape, pieces)), actual, re.DOTALL) is not None


def is_excerpt(excerpt, source):
    """Whether the lines stand in the source, however they are indented. "// ..." stands for any lines."""
    excerpt, source = (" ".join(text.split()) for text in (excerpt, source))
    return re.search(".*?".join(re.escape(piece.strip()) for piece in excerpt.split("// ...")), source) is not None


def steps(page):
    """Each command of the page, with its line and the output that is shown for it."""
    for fence in fences(page):
        if fence.attribute.startswith("file="):
            name, text = shlex.quote(fence.attribute.removeprefix("file=")), shlex.quote(fence.text)
            yield fence.line, f'mkdir -p "$(dirname {name})" && printf %s {text} > {name}', ""
        elif fence.language == "console":
            assert fence.text.startswith("$ "), f"line {fence.line}: a console block starts with a command"
            for command, output in COMMAND.findall(fence.text):
                yield fence.line, command, output


def run_in_one_shell(commands, folder, environment):
    """Returns the output and status of each command that finished."""
    # The status is put back, so that the next command can show it.
    after = f"status=$?; printf '{END_OF_COMMAND}%d{END_OF_COMMAND}' $status; (exit $status)"
    script, log = folder.parent / "script", folder.parent / "log"
    script.write_text("".join(f"{command}\n{after}\n" for command in commands))
    with open(log, "w") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        shell = subprocess.Popen(["bash", script], cwd=folder, env=environment, start_new_session=True, **streams)
    with contextlib.suppress(subprocess.TimeoutExpired):
        shell.wait(900)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(shell.pid, signal.SIGKILL)
    pieces = log.read_text(errors="replace").split(END_OF_COMMAND)
    return list(zip(pieces[::2], map(int, pieces[1::2]), strict=False))


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    return {**harness.install(tmp_path_factory.mktemp("prefix")), "TALON_SOURCE": str(ROOT)}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(steps(page))], ids=lambda page: str(page.relative_to(ROOT))
)
def test_commands_print_what_is_shown(page, environment, tmp_path):
    folder = tmp_path / "scratch"
    shutil.copytree(ROOT / "examples", folder / "examples", ignore=shutil.ignore_patterns(".build"))
    planned = list(steps(page))
    results = run_in_one_shell([command for _, command, _ in planned], folder, environment)
    for (line, command, expected), (output, status) in zip(planned, results, strict=False):
        shown = f"{page}:{line}\n$ {command}\n{output}\nended with {status}, but the page shows:\n{expected}"
        assert fits(expected, output), shown
        assert status == 0 or expected.replace("...", "").strip(), shown
    assert len(results) == len(planned), f"{page}: this did not finish: {planned[len(results)][1]}"


@each_page
def test_all_code_is_run_or_comes_from_a_file(page):
    for fence in fences(page):
        if fence.attribute.startswith("from="):
            source = ROOT / fence.attribute.removeprefix("from=")
            assert is_excerpt(fence.text, source.read_text()), f"{page}:{fence.line}: this is not in {source}"
        else:
            is_marked = fence.attribute.startswith("file=") or fence.language in {"console", *NOT_RUN}
            assert is_marked, f"{page}:{fence.line}: mark the block as docs/development.md says"


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text()))
    for target in re.findall(r"\]\((?!\w+:)([^)#]+)", prose):
        assert (page.parent / target).exists(), f"{page}: {target}"


def test_the_comparisons_can_fail():
    assert fits("a\n...\nc ... e", "a\nb\nb\nc d e\n") and fits("a\n...", "a\n")
    assert not fits("a", "a\nb\n") and not fits("", "warning") and not fits("a\n...\nc", "a\nb\n")
    assert is_excerpt("a\n// ...\nc", "  a\n  b\n  c") and not is_excerpt("a\nc", "a\nb\nc")
