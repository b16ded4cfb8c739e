"""Each export, read by the program or the published schema that it is for."""

import html
import json
import os
import pty
import re
import shutil
import subprocess
import time
from xml.etree import ElementTree

import harness
import pytest
import tracefile as t

AWKWARD = [
    "Shop.Box<T>.&&(_:_:)",
    "Shop.say(\"it's\") ]]> <script>document.documentElement.id = 'ran'</script>",
    "Shop.größe(名前:)",
]
SVG = "{http://www.w3.org/2000/svg}"


def awkward_trace():
    trace = t.Trace()
    for number, name in enumerate([*AWKWARD, b"bad\xff\x1b[2J\n", "odd\uffff"]):
        trace.enter(100 * number, name)
        trace.exit(100 * number + 90)
    return trace


AWKWARD_AS_SHOWN = {*AWKWARD, "bad\\xff\\x1b[2J\\x0a", "odd\uffff"}


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def test_names_stay_text_in_json_and_on_a_terminal(report):
    assert {
        row["name"] for row in json.loads(report(awkward_trace(), "--json").stdout)["functions"]
    } == AWKWARD_AS_SHOWN
    assert {line[29:] for line in report(awkward_trace()).stdout.splitlines()[1:]} == AWKWARD_AS_SHOWN


def pprof_rows(path, *options):
    """Each function's flat and cumulative value."""
    listing = harness.tool("go", "tool", "pprof", "-top", "-nodefraction=0", *options, path)
    assert listing.stderr == ""
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.*)$", listing.stdout, re.MULTILINE)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}


def test_pprof_reads_times_calls_and_objects(report, tmp_path):
    needs("go")
    report(t.sample(), "--pprof", "out.pb.gz")
    profile = tmp_path / "out.pb.gz"
    assert pprof_rows(profile) == {
        "Shop.fetch()": (450, 500),
        "Shop.main()": (300, 400),
        "Shop.Till.price(_:)": (150, 150),
    }
    assert pprof_rows(profile, "-sample_index=calls")["Shop.Till.price(_:)"] == (2, 2)
    live = {"Shop.Till": (1, 1), "Shop.Till.price(_:)": (0, 1), "Shop.main()": (0, 1)}
    assert pprof_rows(profile, "-sample_index=live_objects") == live
    report(awkward_trace(), "--pprof", "out.pb.gz")
    assert set(pprof_rows(profile)) == AWKWARD_AS_SHOWN


def perfetto_slices(path):
    """(track, name, start, end, notes) for each slice, by Perfetto's own schema."""
    schema = pytest.importorskip("perfetto.protos.perfetto.trace.perfetto_trace_pb2")
    trace = schema.Trace.FromString(path.read_bytes())
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size
    assert trace.packet[0].sequence_flags == schema.TracePacket.SEQ_INCREMENTAL_STATE_CLEARED
    process = trace.packet[0].track_descriptor.process
    assert (process.pid, process.process_name) == (4242, "shop")
    tracks, names, stacks, slices = {}, {}, {}, set()
    for packet in trace.packet:
        assert packet.trusted_packet_sequence_id == 1
        names.update((name.iid, name.name) for name in packet.interned_data.event_names)
        track, event = packet.track_descriptor, packet.track_event
        notes = tuple((note.name, note.string_value) for note in event.debug_annotations)
        if packet.HasField("track_descriptor"):
            tracks[track.uuid] = track.name or f"{track.thread.thread_name} ({track.thread.tid})"
        elif event.type == schema.TrackEvent.TYPE_SLICE_BEGIN:
            stacks.setdefault(event.track_uuid, []).append((names[event.name_iid], packet.timestamp, notes))
        else:
            assert event.type == schema.TrackEvent.TYPE_SLICE_END
            name, start, earlier = stacks[event.track_uuid].pop()
            slices.add((tracks[event.track_uuid], name, start, packet.timestamp, earlier + notes))
    assert not any(stacks.values())
    return slices


def test_perfetto_has_threads_and_tasks_as_tracks(report, tmp_path):
    report(t.sample(), "--perfetto", "out")
    assert perfetto_slices(tmp_path / "out") == {
        ("worker 1 (101)", "Shop.main()", 0, 400, ()),
        ("worker 1 (101)", "Shop.Till.price(_:)", 100, 200, (("arguments", "3"), ("result", '"a && <b>"'))),
        ("Task 1", "Shop.fetch()", 300, 800, ()),
        ("worker 2 (102)", "Shop.Till.price(_:)", 500, 550, (("thrown", "Shop.Refusal()"),)),
    }
    report(awkward_trace(), "--perfetto", "out")
    assert {row[1] for row in perfetto_slices(tmp_path / "out")} == AWKWARD_AS_SHOWN


def frames_of(svg):
    groups = ElementTree.fromstring(svg).findall(f"{SVG}g/{SVG}g")
    return [(group.find(f"{SVG}title").text.split("\n")[0], group.find(f"{SVG}rect").attrib) for group in groups]


def test_a_flame_graph_is_drawn_to_scale_without_its_script(report):
    frames = frames_of(report(t.sample(), "--flame", "-").stdout)
    boxes = [
        (name, round((float(box["x"]) - 10) / 1180 * 900), round(float(box["width"]) / 1180 * 900))
        for name, box in frames
    ]
    price = "Shop.Till.price(_:)"
    assert boxes == [
        ("all", 0, 900),
        ("Shop.fetch()", 0, 500),
        (price, 0, 50),
        ("Shop.main()", 500, 400),
        (price, 500, 100),
    ]
    names = {name for name, _ in frames_of(report(awkward_trace(), "--flame", "-").stdout)}
    assert names == {"all", *(name.replace("\uffff", "\ufffd") for name in AWKWARD_AS_SHOWN)}
    assert len(frames_of(report(t.Trace(), "--flame", "-").stdout)) == 1


# Acts as a user would, and writes what the page then shows into it.
USER = """<script><![CDATA[
const seen = {};
const groups = [...document.querySelectorAll("#frames > g")];
const widths = () => groups.map((group) => Math.round(group.querySelector("rect").getBoundingClientRect().width));
const box = document.querySelector("input");
box.value = "box<t>";
box.dispatchEvent(new Event("input"));
seen.matched = document.getElementById("matched").textContent;
seen.colours = groups.map((group) => getComputedStyle(group.querySelector("rect")).fill);
seen.before = widths();
groups[2].querySelector("rect").dispatchEvent(new MouseEvent("click", { bubbles: true }));
seen.zoomed = widths();
seen.label = groups[2].querySelector("text").textContent;
document.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
seen.after = widths();
seen.id = document.documentElement.id;
document.documentElement.setAttribute("data-seen", JSON.stringify(seen));
]]></script></svg>"""


def test_a_flame_graph_zooms_and_searches_in_chromium(report, tmp_path):
    needs("chromium")
    if harness.TARGET != "native":
        pytest.skip("the script is the same on every target")
    page = tmp_path / "page.svg"
    page.write_text(report(awkward_trace(), "--flame", "-").stdout.removesuffix("</svg>\n") + USER)
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--no-first-run"]
    dom = harness.tool(
        "chromium", *flags, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", page.as_uri()
    ).stdout
    seen = json.loads(html.unescape(re.search(r'data-seen="([^"]*)"', dom)[1]))
    whole = seen["before"][0]
    assert seen["matched"] == "20.0% matched"
    assert [colour == "rgb(240, 96, 224)" for colour in seen["colours"]] == [False, True, False, False, False, False]
    assert seen["zoomed"] == [whole, 0, whole, 0, 0, 0] and seen["label"] == AWKWARD[2]
    assert seen["after"] == seen["before"] and seen["id"] == ""


@pytest.mark.parametrize("on_terminal", [True, False])
def test_long_work_shows_progress_only_on_a_terminal(tmp_path, on_terminal):
    trace = t.Trace()
    for call in range(20000):
        trace.enter(2 * call, "f")
        trace.exit(2 * call + 1)
    (tmp_path / "trace").write_bytes(trace.pack())
    screen, errors = pty.openpty() if on_terminal else os.pipe()
    command = harness.command(harness.TALON, "report", tmp_path / "trace", "--perfetto", "/dev/stdout")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as process:
        process.stdout.read(1)
        time.sleep(0.5)  # the export waits for the pipe to drain
        process.stdout.read()
    os.write(errors, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(screen, 4096)
    progress = rb"(\rtalon: reading the trace: \d+%\x1b\[K)+\r\x1b\[K"
    assert re.fullmatch(progress * on_terminal + b"end", shown)
