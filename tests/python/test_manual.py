"""The README and docs/: their examples, their links and the generated op reference."""

import os
import re
import sys

import pytest

from support import ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PYTHON_EXAMPLES = [
    pytest.param(example, id=f"{page.name}-{number}")
    for page in PAGES
    for number, example in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.S), 1)
]


def test_the_python_examples_are_found():
    assert len(PYTHON_EXAMPLES) >= 5


@pytest.mark.parametrize("example", PYTHON_EXAMPLES)
def test_a_python_example_prints_what_its_comments_say(example, tmp_path):
    promised = re.findall(r"^ *print\(.*\)  # (.*)$", example, re.MULTILINE)
    if "build/libtenon_opencl.so" in example:
        plugin = os.environ.get("TENON_OPENCL_PLUGIN")
        if not plugin:
            pytest.skip("TENON_OPENCL_PLUGIN is not set")
        example = example.replace("build/libtenon_opencl.so", os.path.abspath(plugin))
    assert run(sys.executable, "-c", example, cwd=tmp_path).splitlines() == promised


def test_the_manuals_code_is_the_code_that_is_compiled():
    """Each C or C++ block is a piece of the last source file that its page links before it."""
    checked = 0
    for page in PAGES:
        text = page.read_text()
        for block in re.finditer(r"```(?:c|cpp)\n(.*?)```", text, re.DOTALL):
            source = re.findall(r"\]\(([^)]*\.cc?)\)", text[: block.start()])[-1]
            compiled = "".join((page.parent / source).read_text().split())
            assert "".join(block[1].split()) in compiled, (page.name, block[1])
            checked += 1
    assert checked >= 6


def test_the_op_reference_is_what_the_declarations_give():
    generated = run(os.environ["TENON_COMMAND"], "ops", "--table")
    assert (ROOT / "docs/ops.md").read_text() == generated, "./tenon ops --table >docs/ops.md"


def test_the_manuals_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#: ]+|(?=#))#?([^): ]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            assert anchor in anchors, (page.name, path, anchor)
