"""`talon run`: what passes through, how patches bind, and what is refused."""

import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import harness
import pytest
from harness import talon

SOURCES = Path(__file__).parent / "fixtures"
TOTAL = "App.Ledger.total(_:)=App.Ledger.newTotal(_:)"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def refusal(*arguments, **options):
    """The message of a `talon run` that must not start its program."""
    result = talon("run", *arguments, check=False, **options)
    assert (result.returncode, result.stdout) == (125, ""), result.stderr
    return result.stderr


def private_library(program):
    flags = ["-I", program.parent, "-Xfrontend", "-disable-access-control", "-enable-testing"]
    return harness.swift_library("Private", SOURCES / "Private.swift", *flags)


class Server:
    """App in its mode that answers each line of input."""

    def __init__(self, *arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(harness.command(harness.TALON, *arguments, "serve"), text=True, **pipes)
        self.messages = queue.Queue()
        self.reader = threading.Thread(target=lambda: [self.messages.put(line) for line in self.process.stderr])
        self.reader.start()
        self.first_line = self.process.stdout.readline()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        # The watcher holds the pipe too, so this also shows that it ends with the program.
        self.reader.join(60)
        assert not self.reader.is_alive()

    def ask(self):
        print("x", file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip()

    def messages_until(self, words):
        text = ""
        while words not in text:
            text += self.messages.get(timeout=120)
        return text


def test_the_hook_is_in_before_the_first_statement(app, loud):
    assert harness.run(app).stdout == "hello\nhello 2 2 false\n"
    result = talon(*loud, app)
    assert (result.stdout, result.stderr) == ("loud(hello)\nloud(hello) 2 2 false\n", "")


def test_the_last_replacement_is_outermost(app, fix):
    result = talon("run", "--replace", "Fix.Loud", "--replace", "Fix.Quiet", "--patch", fix, app)
    assert result.stdout.startswith("quiet(loud(hello))\n")


def test_functions_and_operators_are_replaced_by_name(app, fix):
    equal = "App.Ledger.==(_:_:)=App.Ledger.alwaysEqual(_:_:)"
    assert talon("run", "-p", fix, "-r", TOTAL, "-r", equal, app).stdout == "hello\nhello 102 2 true\n"


def test_arguments_pass_through(app, loud):
    words = ["arguments", "--patch", "", "two words", "--", "ü"]
    output = talon(*loud, "App", *words, env={**os.environ, "PATH": f"{app.parent}:{os.environ['PATH']}"}).stdout
    assert output.splitlines()[1] == str(["App", *words]).replace("'", '"')


@pytest.mark.parametrize("preload", [None, "", "libm.so.6"])
@linux_only
def test_the_environment_is_as_it_was(app, loud, preload):
    given = {name: value for name, value in os.environ.items() if name in ("PATH", "TMPDIR", "ASAN_OPTIONS")}
    given |= {} if preload is None else {"LD_PRELOAD": preload}
    plain = harness.run(app, "environment", env=given).stdout.splitlines()[1:]
    hooked = talon(*loud, app, "environment", env=given).stdout.splitlines()[1:]
    assert hooked == plain


@pytest.fixture(params=["run", "trace"])
def launcher(request, loud, tmp_path):
    """The command becomes the program for `run`, and stays as its parent for `trace`."""
    return loud if request.param == "run" else ["trace", "-o", tmp_path / "out.trace", "--"]


def test_the_status_and_standard_error_pass_through(app, launcher):
    result = talon(
        *launcher, app, "exit", check=False, preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    )
    assert result.returncode == 42 and result.stderr.startswith("leaving\n")
    assert talon(*launcher, app, "die", check=False).returncode == -signal.SIGKILL


@linux_only
def test_the_program_does_not_outlive_a_killed_command(app, launcher):
    with Server(*launcher, app) as server:
        server.process.kill()
        assert server.process.stdout.read() == ""


def test_signals_and_standard_input_reach_the_program(app, launcher):
    with Server(*launcher, app) as server:
        assert server.ask().endswith(" 2 2 false")
        server.process.send_signal(signal.SIGUSR1)
        assert server.process.stdout.readline() == "signal\n"
        server.process.terminate()
        assert server.process.wait(60) == -signal.SIGTERM


def test_a_child_runs_unhooked(app, loud):
    assert talon(*loud, app, "child", *harness.command(app)).stdout == "loud(hello)\nhello\nhello 2 2 false\n"


def test_the_program_keeps_its_process_id_and_descriptors_and_has_no_child(app):
    words = harness.command(harness.TALON, "run", "--watch", "--patch", SOURCES / "Fix.swift", app, "process")
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.read() == f"hello\n{process.pid} 3 4 5 -1\n"


def test_a_pool_keeps_the_memory_of_dead_objects(app):
    assert talon("run", "--pool", "App.Order", app, "order").stdout == "hello\nkept\n"
    if sys.platform == "linux":
        assert talon("run", app, "order").stdout == "hello\ntaken\n"


def test_a_source_patch_may_use_what_is_internal(app):
    result = talon("run", "--patch", SOURCES / "Private.swift", "--replace", "Private.Skipping", app)
    assert (result.stdout, result.stderr) == ("hello\nhello 2 42 false\n", "")


@linux_only
def test_calls_through_slots_are_told_apart_with_and_without_symbols(app, static_app, tmp_path):
    library = private_library(static_app)
    hooks = ["-r", "Private.Crossing", "-r", "Private.Thunked", "-r", "App.Meter.read()=App.Meter.reread()"]
    for patch in library, harness.stripped(library, tmp_path):
        assert talon("run", "-p", patch, *hooks, app, "slots", timeout=60).stdout == "hello\n[23, 20, 4] 105\n"


def test_modules_elsewhere_are_given_with_a_folder(app, tmp_path):
    words = ["--patch", SOURCES / "Fix.swift", "--replace", "Fix.Loud", shutil.copy(app, tmp_path)]
    message = refusal(*words)
    assert "no such module 'App'" in message and "give its folder with -I" in message
    assert talon("run", "-I", app.parent, *words).stdout.startswith("loud(hello)\n")


@linux_only
@pytest.mark.parametrize("form", ["source", "library"])
def test_a_patch_uses_a_static_runtime_and_loads_no_other(static_app, fix, form):
    patch = fix if form == "library" else SOURCES / "Fix.swift"
    with Server("run", "--patch", patch, "--replace", "Fix.Loud", "--replace", TOTAL, static_app) as server:
        assert server.first_line == "loud(hello)\n"
        assert server.ask() == "loud(hello) 102 2 false"
        mappings = Path(f"/proc/{server.process.pid}/maps").read_text()
        assert "libtalon" in mappings and "libswiftCore" not in mappings


@linux_only
def test_a_hook_class_may_inherit_members_that_the_optimiser_removed(static_app):
    source = SOURCES / "Private.swift"
    result = talon("run", "--patch", source, "--replace", "Private.Skipping", static_app)
    assert result.stdout == "hello\nhello 2 42 false\n" and "unused" not in result.stderr
    # What a built library calls is not known, so the members are named.
    library = private_library(static_app)
    result = talon("run", "--patch", library, "--replace", "Private.Skipping", static_app)
    assert result.stdout == "hello\nhello 2 42 false\n"
    assert "the optimiser removed from the program" in result.stderr and "App.Counter.unused()" in result.stderr


@linux_only
@pytest.mark.parametrize(("use", "member"), [("unused()", "Counter.unused"), ("step", "Counter.step.getter")])
def test_a_source_patch_that_would_call_a_removed_member_is_refused(static_app, tmp_path, use, member):
    patch = tmp_path / "Private.swift"
    patch.write_text((SOURCES / "Private.swift").read_text().replace("super.next(number)", use))
    assert f"uses {member}, which the optimiser removed" in refusal("--patch", patch, static_app)


def test_paths_may_hold_spaces_colons_and_other_scripts(app, tmp_path):
    folder = tmp_path / ("a b пример" if sys.platform == "darwin" else "a b:c пример")
    for part in ("bin", "lib"):
        shutil.copytree(harness.BUILD / part, folder / part, symlinks=True, ignore=shutil.ignore_patterns("*.a"))
    shutil.copytree(app.parent, folder / "программа 1")
    shutil.copy(SOURCES / "Fix.swift", folder / "my fix.swift")
    words = ["run", "--patch", "my fix.swift", "--replace", "my_fix.Loud", folder / "программа 1/App", "process"]
    output = harness.run(folder / "bin/talon", *words, cwd=folder, stdin=subprocess.DEVNULL).stdout
    assert output.startswith("loud(hello)\n") and output.endswith(" 3 4 5 -1\n")


def test_a_c_program_with_a_swift_library_is_a_swift_program(tmp_path):
    hello = harness.ROOT / "examples/hello"
    library = harness.swift_library("Greeters", hello / "Greeters.swift")
    (tmp_path / "host.c").write_text("void greet(void); int main(void) { greet(); }")
    host = harness.cc(tmp_path / "host", tmp_path / "host.c", library, f"-Wl,-rpath,{library.parent}")
    assert talon("run", "--replace", "Greeters.Loud", host).stdout == "before\nhello\nafter\n"


@pytest.mark.skipif(harness.TARGET != "native", reason="SwiftPM runs natively")
def test_the_modules_of_a_swiftpm_build_are_found(tmp_path):
    files = {
        "Package.swift": """// swift-tools-version: 6.0
            import PackageDescription
            let package = Package(name: "tool", targets: [
                .target(name: "Rates"), .executableTarget(name: "tool", dependencies: ["Rates"])])""",
        "Sources/Rates/include/rates.h": "int rate(void);",
        "Sources/Rates/rates.c": "int rate(void) { return 7; }",
        "Sources/tool/main.swift": """import Rates
            class Till {
                var sold: Int32 = 0
                @inline(never) func price() -> Int32 { sold += 1; return sold * rate() }
            }
            print(Till().price())""",
        "Fix.swift": """import Rates
            @testable import tool
            class Dear: Till { override func price() -> Int32 { super.price() * rate() } }""",
    }
    package = tmp_path / "a package"
    for name, text in files.items():
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / name).write_text(text)
    harness.tool("swift", "build", "-c", "release", cwd=package)
    result = talon("run", "--patch", "Fix.swift", "--replace", "Fix.Dear", ".build/release/tool", cwd=package)
    assert result.stdout == "49\n"


@linux_only
def test_each_kind_of_doubt_is_noted_once(static_app, fix, tmp_path):
    harness.tool(harness.TOOLCHAIN / "bin/llvm-objcopy", "--strip-debug", static_app, tmp_path / "App")
    notes = talon("run", "--partial", "-p", fix, "-r", "Fix.Wordy", tmp_path / "App").stderr
    assert [notes.count(doubt) for doubt in ("in place", "cannot be ruled out")] == [1, 1], notes


def test_partial_accepts_and_lists_the_calls_that_are_missed(tmp_path):
    (tmp_path / "Shop.swift").write_text("""
        public struct Till { @inline(__always) public func price(_ count: Int) -> Int { print(count); return count } }
        extension Till { public func free(_ count: Int) -> Int { 0 } }
        @inline(never) public func checkout() -> Int { Till().price(CommandLine.arguments.count) + 1 }
        print(checkout())""")
    shop = harness.swift_program("Shop", tmp_path / "Shop.swift", "-O", "-g")
    words = ["--replace", "Shop.Till.price(_:)=Shop.Till.free(_:)", shop]
    assert "Shop.checkout()" in refusal(*words)
    result = talon("run", "--partial", *words)
    assert result.stdout == "1\n2\n"
    assert "some calls of Shop.Till.price(_:) miss the hook" in result.stderr and "Shop.checkout()" in result.stderr


def test_watch_swaps_in_each_good_version_and_only_those(app, fix, tmp_path):
    original = (SOURCES / "Fix.swift").read_text()
    patch = tmp_path / "Live.swift"
    patch.write_text(original.replace("newTotal", "liveTotal"))
    hooks = ["-r", "Live.Loud", "-r", "Fix.Quiet", "-r", TOTAL.replace("newTotal", "liveTotal")]

    def save(word, amount, function="liveTotal"):
        draft = tmp_path / "draft"
        draft.write_text(original.replace("loud(", f"{word}(").replace("100", amount).replace("newTotal", function))
        draft.rename(patch)

    with Server("run", "--watch", "-p", fix, "-p", patch, *hooks, app) as server:
        assert server.ask() == "quiet(loud(hello)) 102 2 false"
        save("second", "200")
        server.messages_until("swapped in")
        assert server.ask() == "quiet(second(hello)) 202 2 false"
        save("third", '"not a number"')
        assert "error:" in server.messages_until("stays in place")
        assert server.ask() == "quiet(second(hello)) 202 2 false"
        # The first hook of this version installs and the second does not, so the first is taken back.
        save("fourth", "400", function="renamedTotal")
        assert "liveTotal" in server.messages_until("stays in place")
        assert server.ask() == "quiet(second(hello)) 202 2 false"
        save("fifth", "500")
        server.messages_until("swapped in")
        assert server.ask() == "quiet(fifth(hello)) 502 2 false"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["--replace", "Fix.Lout"], "Fix.Loud"),
        (["--replace", "Fix.Stateful"], "calls"),
        (["--replace", "App.Ledger.total(_:)"], "TARGET=REPLACEMENT"),
        (["--replace", "App.Ledger.totl(_:)=App.Ledger.newTotal(_:)"], "App.Ledger.total(_:)"),
        (["--pool", "App.Ordr"], "App.Order"),
        (["--patch", "absent.so"], "cannot load the patch absent.so: No such file"),
        (["--patch", __file__], f"cannot load the patch {__file__}"),
        (["--watch"], "--patch FILE.swift"),
        (["--patch", SOURCES / "Fix.swift", "-I", "absent"], "cannot read the modules in absent"),
        (["--frobnicate"], "unknown option --frobnicate"),
    ],
)
def test_a_bad_request_is_refused(app, fix, words, expected):
    assert expected in refusal("--patch", fix, *words, "--", app)


@linux_only
def test_a_patch_that_cannot_be_bound_says_what_it_needs(app, fix, tmp_path):
    message = refusal("--patch", fix, harness.stripped(app, tmp_path))
    assert "it needs " in message and "App.Greeter" in message and "the program is stripped" in message
    assert "-emit-library" in refusal("--patch", app, app)


def test_a_signal_while_compiling_leaves_nothing_of_the_private_folder(app, tmp_path):
    compiler = tmp_path / "swiftc"
    compiler.write_text('#!/bin/sh\ntouch "$TMPDIR/draft"; ls -ld "$TMPDIR"; kill -TERM $PPID; exit 1\n')
    compiler.chmod(0o700)
    environment = {**os.environ, "TALON_SWIFTC": str(compiler)}
    result = talon("run", "--patch", SOURCES / "Fix.swift", app, env=environment, check=False)
    assert (result.returncode, result.stdout) == (-signal.SIGTERM, "") and result.stderr.startswith("drwx------")
    assert os.listdir(os.environ["TMPDIR"]) == []


def test_a_missing_compiler_is_named(app):
    environment = {**os.environ, "TALON_SWIFTC": "absent-swiftc"}
    assert "cannot run absent-swiftc" in refusal("--patch", SOURCES / "Fix.swift", app, env=environment)


def test_a_program_that_would_run_unhooked_is_refused(app, tmp_path):
    setuid = Path(shutil.copy(app, tmp_path / "setuid"))
    setuid.chmod(0o4700)
    assert "it is setuid" in refusal(setuid)

    (tmp_path / "plain.c").write_text('int puts(const char *); int main(void) { puts("started"); }')
    assert "not a Swift program" in refusal(harness.cc(tmp_path / "plain", tmp_path / "plain.c"))

    script = tmp_path / "start-app"
    script.write_text("#!/bin/sh\necho started\n")
    assert "Permission denied" in refusal(script)
    script.chmod(0o700)
    assert "it is a script" in refusal(script)
    assert "put ./ before its name" in refusal(script.name, cwd=tmp_path)
    assert "No such file" in refusal(tmp_path / "absent")
    assert "an argument is missing" in refusal()


@linux_only
@pytest.mark.skipif(harness.TARGET in ("swift-6.0", "arm64"), reason="Debian's Swift cannot link -static-executable")
def test_a_static_program_is_refused():
    program = harness.swift_program("App", harness.ROOT / "examples/hello/App.swift", "-static-executable")
    assert "-static-stdlib in place of -static-executable" in refusal(program)


def test_a_missing_agent_is_an_error_and_not_a_run_without_hooks(app, tmp_path):
    result = harness.run(shutil.copy(harness.TALON, tmp_path), "run", app, check=False)
    assert (result.returncode, result.stdout) == (125, "") and "cannot read the agent" in result.stderr
