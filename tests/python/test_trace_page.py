"""The page, in headless Chromium."""

import html
import json
import os
import re
from pathlib import Path

import pytest
from programs import run
from tracing import Trace, Traced

BROWSER = "chromium-headless-shell"

# Uses the page as a person would, and leaves what it saw in the document.
VISITOR = """
<script>
const failures = [];
addEventListener("error", (error) => failures.push(error.message));
addEventListener("load", () => {
  const text = (id) => document.getElementById(id).textContent;
  const names = [...document.querySelectorAll("#lanes .name")];
  const canvas = names.find((name) => name.textContent.includes("stream")).nextSibling;
  const box = canvas.getBoundingClientRect();
  const middle = { clientX: box.left + box.width / 2, clientY: box.top + 9, bubbles: true };
  const seen = { failures, lanes: names.map((name) => name.textContent), spans: [] };
  const step = (action) => { action(); seen.spans.push(view.to - view.from); };
  const search = document.getElementById("search");

  step(() => document.getElementById("all").click());
  search.value = "SPIN";
  search.dispatchEvent(new Event("input"));
  seen.found = text("found");
  step(() => search.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" })));
  step(() => canvas.dispatchEvent(new WheelEvent("wheel", { ...middle, deltaY: -500 })));
  step(() => dispatchEvent(new KeyboardEvent("keydown", { key: "s" })));
  step(() => canvas.dispatchEvent(new MouseEvent("dblclick", middle)));
  canvas.dispatchEvent(new PointerEvent("pointermove", middle));
  seen.tip = text("tip");

  draw();
  const pen = canvas.getContext("2d");
  seen.pixel = [...pen.getImageData(canvas.width * 0.6, canvas.height / 2, 1, 1).data];
  seen.summary = text("summaries");
  seen.title = document.title;
  seen.images = document.images.length;
  document.body.textContent = `@@${JSON.stringify(seen)}@@`;
});
</script>
"""


@pytest.mark.browser
def test_the_page_draws_zooms_and_keeps_names_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = os.fsdecode(b"""</script><img src=x onerror="document.title=1"><!--'\\\xff.py""")
    Path(name).parent.mkdir()
    traced = Traced(
        """
        kernel(cell, 10_000_000)  # launch
        stream.synchronize()
        """,
        name=name,
        output="out.html",
    )
    line = traced.line("launch").replace("\udcff", "\ufffd")
    page, data = traced.text.split('<script id="trace" type="application/json">')
    assert not re.search(r"\b(src|href)\s*=|url\(|https?:", page)
    (kernel,) = Trace(data.removesuffix("</script>\n")).of("kernel")
    assert kernel["args"]["line"] == line

    Path("visit.html").write_text(traced.text + VISITOR, encoding="utf-8")
    options = ["--no-sandbox", "--disable-gpu", "--window-size=1200,700"]
    offline = ["--disable-background-networking", f"--user-data-dir={tmp_path / 'profile'}"]
    dom = run(BROWSER, *options, *offline, "--dump-dom", (tmp_path / "visit.html").as_uri())
    seen = json.loads(html.unescape(dom.stdout.split("@@")[1]))

    assert (seen["failures"], seen["title"], seen["images"]) == ([], "Wherry trace", 0)
    assert [name.split(" ", 1)[1] for name in seen["lanes"]] == [
        "thread",
        "default stream",
        "memory",
    ]
    whole, found, closer, further, fitted = seen["spans"]
    assert whole > found > further > closer
    assert fitted == pytest.approx(1.04 * kernel["dur"])
    assert seen["found"] == "2 slices"
    assert seen["tip"].startswith("spin\n")
    assert f"line: {line}" in seen["tip"]
    red, _, blue, opacity = seen["pixel"]
    assert (blue - red > 50, opacity) == (True, 255)
    assert line.replace("\ufffd", "?") in seen["summary"]
