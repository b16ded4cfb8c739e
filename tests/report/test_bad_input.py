"""What `talon report` says of files and options that it cannot take, and what it leaves alone."""

import json
import os
import resource
import signal

import harness
import pytest
import tracefile as t


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "not a trace but an empty file"),
        (b"\x7fELF" + bytes(200), "is not a trace"),
        (t.sample().pack()[:30], "cut off within its header"),
        (t.sample().pack(version=2), "from a newer Talon"),
        (t.Trace(ticks_per_second=0).pack(), "header of täst run.trace is damaged"),
    ],
)
def test_a_file_that_cannot_be_read(report, data, words):
    result = report(data, check=False)
    assert (result.returncode, result.stdout) == (1, "") and words in result.stderr


def test_what_is_not_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, words in {"missing": "No such file", ".": "a folder", "pipe": "not a regular file"}.items():
        result = harness.talon("report", tmp_path / name, check=False)
        assert result.returncode == 1 and words in result.stderr


def test_a_trace_cut_anywhere_gives_what_it_holds(report):
    data = t.sample().pack()
    counts = []
    for length in range(t.HEADER.size, len(data), 1 if harness.FULL_SCALE else 23):
        result = report(data[:length], "--json")
        parsed = json.loads(result.stdout)
        assert "the file is cut off" in result.stderr and parsed["incomplete"] == "the file is cut off"
        counts.append(sum(function["calls"] for function in parsed["functions"]))
    assert counts == sorted(counts) and (counts[0], counts[-1]) == (0, 4)


def test_calls_whose_names_were_cut_off_are_still_counted(report):
    trace = t.sample(0)
    events = trace.event_chunks()
    data = trace.pack(events + trace.tables())[: t.HEADER.size + sum(map(len, events))]
    [function] = json.loads(report(data, "--json").stdout)["functions"]
    assert (function["name"], function["calls"]) == ("(name lost)", 4)


def test_damage_in_one_thread_leaves_the_others(report):
    trace = t.sample(0)
    result = report(trace.pack([*trace.tables(), t.chunk(t.EVENTS, b"\xff\xff", stream=3), *trace.event_chunks()]))
    assert "the file is damaged" in result.stderr and result.stdout == report(trace).stdout


def test_a_recording_that_stopped_early_says_so(report):
    result = report(t.Trace(state=t.SIZE_LIMIT, dropped=1234))
    assert "stopped at its size limit" in result.stderr and "1,234 calls or objects were not recorded" in result.stderr


@pytest.mark.parametrize("options", [["--tree", "--json"], ["--sort", "size"], ["--limit", "-1"], ["--limit", "1x"]])
def test_bad_usage(report, options):
    result = report(t.sample(), *options, check=False)
    assert result.returncode == 2 and options[-1] in result.stderr


def test_the_trace_is_never_overwritten(report, tmp_path):
    (tmp_path / "link").symlink_to("täst run.trace")
    assert "is the trace itself" in report(t.sample(), "--pprof", "link", check=False).stderr
    assert (tmp_path / "link").read_bytes() == t.sample().pack()


def test_a_failed_export_leaves_the_old_file(report, tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    (tmp_path / "out.svg").write_text("old")
    result = report(t.sample(), "--flame", "out.svg", check=False, preexec_fn=limit_files, restore_signals=False)
    assert result.returncode == 1 and "cannot write out.svg" in result.stderr
    assert (tmp_path / "out.svg").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.svg", "täst run.trace"]
    assert "No such file" in report(t.sample(), "--flame", "nowhere/out.svg", check=False).stderr


def test_an_export_with_values_is_private(report, tmp_path):
    for name, flags, mode in (("plain", 0, 0o644), ("values", t.HAS_VALUES, 0o600)):
        report(t.sample(flags), "--perfetto", name, umask=0o022)
        assert (tmp_path / name).stat().st_mode & 0o777 == mode
