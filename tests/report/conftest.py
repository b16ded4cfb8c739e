import harness
import pytest


@pytest.fixture
def report(tmp_path):
    """Runs `talon report` on a tracefile.Trace, or on bytes, in a folder of its own."""

    def run(trace, *options, **settings):
        path = tmp_path / "täst run.trace"
        path.write_bytes(trace if isinstance(trace, bytes) else trace.pack())
        return harness.talon("report", path.name, *options, cwd=tmp_path, **settings)

    return run
