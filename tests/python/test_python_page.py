"""The examples in the Python pages run, in order, and their assertions hold."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(
    "name",
    ["python.md", "pipeline.md", "groups.md", pytest.param("opencl.md", marks=pytest.mark.opencl)],
)
def test_examples(name):
    page = DOCS / name
    examples = re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    assert examples
    exec(compile("\n".join(examples), page.name, "exec"), {})
