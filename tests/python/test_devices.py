"""Whole networks on plug-ins' devices. Loading one changes the registry, so a child does that."""

import json
import os
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import ROOT, command_line, run

MINIMAL = Path(os.environ["TENON_COMMAND"]).parents[2] / "examples/plugins/minimal_device.so"
OPENCL = os.environ.get("TENON_OPENCL_PLUGIN")
needs_opencl = pytest.mark.skipif(not OPENCL, reason="TENON_OPENCL_PLUGIN is not set")


def on_device(plugin, device, *checks):
    return run(sys.executable, ROOT / "tests/python/on_a_device.py", plugin, device, *checks)


def test_the_example_device_has_the_cpus_bits():
    assert len((ROOT / "examples/plugins/minimal_device.cc").read_text().splitlines()) <= 400
    assert on_device(MINIMAL, "minimal", "graphs", "pinned", "hosts").split() == [
        "graphs",
        "pinned",
        "hosts",
    ]


@needs_opencl
def test_opencl_has_the_cpus_bits():
    assert on_device(OPENCL, "opencl", "graphs", "pinned").split() == ["graphs", "pinned"]


@needs_opencl
@pytest.mark.slow
def test_real_models_have_one_hash_on_the_cpu_and_opencl():
    assert on_device(OPENCL, "opencl", "hosts", "models").split() == ["hosts", "models"]


def conform(*words):
    return command_line(
        "conform", f"--plugin={MINIMAL}", "--backend=minimal", "--exact", "--quick", *words
    )


@pytest.mark.slow
def test_the_example_device_conforms():
    done = conform()
    assert done.returncode == 0, done.stdout


def test_conform_writes_json_and_junit(tmp_path):
    done = conform(
        "--seed=4",
        "cumsum",
        "relu",
        "softmax",
        f"--json={tmp_path}/r.json",
        f"--junit={tmp_path}/r.xml",
    )
    assert done.returncode == 0, done.stdout
    report = json.loads((tmp_path / "r.json").read_text())
    assert [report[key] for key in ("version", "backend", "device", "seed", "exact", "ok")] == [
        "0.1.0",
        "minimal",
        "minimal:0",
        4,
        True,
        True,
    ]
    assert sum(op["passed"] for op in report["ops"].values()) == report["total"]["passed"] > 100
    suite = ElementTree.parse(tmp_path / "r.xml").getroot()
    assert [case.get("name") for case in suite.iter("testcase")] == ["cumsum", "relu", "softmax"]
    assert "cannot write" in conform("relu", f"--json={tmp_path}/no/r.json").stderr


def test_a_report_says_what_is_missing_and_what_was_declined(tmp_path):
    toy = MINIMAL.with_name("toy_device.so")
    done = command_line(
        "conform", f"--plugin={toy}", "--backend=toy", "--table", f"--json={tmp_path}/r.json"
    )
    report = json.loads((tmp_path / "r.json").read_text())
    assert "int8" in report["missing"]["multiply"]
    assert "float32" in report["missing"]["matmul"]
    assert report["declined"]["it does not broadcast"] > 0
    assert "| `multiply` | float32, float64 (often declines) |" in done.stdout
