"""Each wasteful habit gets its advice, at its line, and its mended twin gets none."""

import re

import pytest
from programs import ROOT
from tracing import Traced, end


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # On a GPU that other tests share, a wait can be long and a launch slow for their sake.
    monkeypatch.setenv("WHERRY_DEVICE", "cpu")


def expect(run, patterns):
    for pattern in patterns:
        filled = re.sub("HERE|THERE|YONDER", lambda label: run.line(label[0].lower()), pattern)
        assert any(re.match(filled, advice) for advice in run.advice), run.summary


def test_wasteful_habits_are_named():
    run = Traced("""
        for _ in range(5000):
            sum(range(1000))
            kernel(cell, 0)  # here
        one = np.zeros(1, np.float32)
        for _ in range(300):
            stream.download(one, cell)  # there
        for _ in range(300):
            kernel(cell, 0)
            stream.synchronize()  # yonder
        """)
    expect(
        run,
        [
            r"5,000 launches at HERE took longer to issue than to run .* in a graph",
            r"\d+ downloads at THERE moved only 4 B each",
            r"\d+ waits at YONDER only came between operations of one stream",
        ],
    )
    assert len(run.advice) == 3


def test_wasteful_transfers_and_compiles_are_named():
    run = Traced("""
        import time
        def seconds(work):
            start = time.perf_counter()
            work()
            stream.synchronize()
            return time.perf_counter() - start
        data = np.arange(1 << 23, dtype=np.float32)
        block = wherry.Buffer(data.nbytes)
        turn = seconds(lambda: kernel(cell, 1_000_000)) / 1e6
        for _ in range(12):
            upload = seconds(lambda: stream.upload(block, data))  # here
            seconds(lambda: kernel(cell, int(upload / turn)))
        for _ in range(6):
            wherry.Module(source)  # there
        """)
    expect(
        run,
        [
            r"12 uploads at HERE used ordinary host memory \(384 MiB",
            r"11 uploads at HERE sent the same data again \(352 MiB",
            r"\w+:\d took turns between kernels .* above all at HERE\)",
            r"5 compiles at THERE were of a source that it had compiled before",
        ],
    )
    assert "overlap: none" in run.summary


def test_one_large_upload_has_nothing_to_take_turns_with():
    run = Traced("""
        stream.upload(wherry.Buffer(1 << 23), np.ones(1 << 23, np.uint8))
        for _ in range(8):
            kernel(cell, 200_000)
            stream.download(np.zeros(1, np.float32), cell)
        """)
    assert run.advice == []


def test_their_twins_are_left_alone():
    run = Traced("""
        with stream.capture() as graph:
            for _ in range(100):
                kernel(cell, 0)
        for _ in range(50):
            graph.launch()
        # The launches are many, but the device has plenty to do.
        for _ in range(600):
            kernel(cell, 50_000)
            kernel(cell, 0)
        # The host reads what each wait has waited for.
        result = wherry.pinned_empty(2048, np.float32)
        block = wherry.Buffer(1 << 16)
        for _ in range(300):
            stream.download(result, block)
            stream.synchronize()
        # The launches are short, but too few of them come between two waits to make a graph.
        end = wherry.Event()
        for _ in range(600):
            kernel(cell, 0)
            kernel(cell, 0)
            end.record(stream).synchronize()
        # The data changes, though only a little.
        data = np.zeros(1 << 14, np.float32)
        for i in range(100):
            data[77] = i
            stream.upload(block, data)
        """)
    assert run.advice == []


def test_overlap_is_what_the_timeline_shows():
    example = (ROOT / "examples/overlap.py").read_text()
    run = Traced(example, prelude="import sys\nsys.argv.append('20')\n")
    copies = run.trace.of("upload") + run.trace.of("download")
    kernels = run.trace.of("kernel")
    assert (run.stdout, len(copies), len(kernels)) == ("both ways agree\n", 18, 8)
    assert len({event["lane"] for event in kernels}) == 3

    def moments(events):
        return {time for event in events for time in range(int(event["ts"]), int(end(event)))}

    hidden = len(moments(copies) & moments(kernels)) / len(moments(copies))
    (said,) = re.findall(r"hiding (\d+)% of transfers behind kernels", run.summary) or [0]
    assert int(said) == pytest.approx(100 * hidden, abs=1)
