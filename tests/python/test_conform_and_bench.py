"""The two commands that exercise a backend."""

import os
import re

import pytest

import tenon
from support import ROOT, command_line

HOST_BACKENDS = [b for b in ("cpu", "onednn", "reference") if b in tenon.get_backend_preference()]


def output_of(*words, **options):
    done = command_line(*words, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.mark.parametrize("backend", HOST_BACKENDS)
def test_the_support_table_is_what_the_kit_gives(backend):
    best = f"--instruction_set={tenon.instruction_sets()[0]}"
    # oneDNN declines fewer small pools with AVX-512, and the manual's table is AVX2's.
    env = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    table = output_of("conform", f"--backend={backend}", "--quick", "--table", best, env=env).stdout
    assert f"### {backend}\n\n{table}" in (ROOT / "docs/backends.md").read_text(), table


def test_conform_shows_progress_and_totals():
    done = output_of("conform", "--backend=cpu", "bincount", "left_shift")
    assert re.findall(r"\[ (.*)\] (\w+)", done.stderr) == [
        ("1/2", "bincount"),
        ("2/2", "left_shift"),
    ]
    assert re.fullmatch(r"\d+ passed, 0 declined, 0 failed; 17 keys, 0 untested\n", done.stdout)


def test_conform_replays_one_case():
    words = ["--backend=cpu", "add", "--case=int8/size-33", "--seed=3"]
    done = output_of("conform", *words, f"--instruction_set={tenon.instruction_sets()[-1]}")
    # Four arrangements, in the usual floating-point mode and in three others.
    assert done.stdout == "16 passed, 0 declined, 0 failed; 1 keys, 0 untested\n"


@pytest.mark.slow
@pytest.mark.parametrize("backend", HOST_BACKENDS)
def test_each_backend_conforms_on_another_seed(backend):
    assert output_of("conform", f"--backend={backend}", "--seed=1").stdout.endswith(" 0 untested\n")


def test_bench_times_each_backend_that_takes_the_call():
    text = output_of(
        "bench", "max_pool2d", "float32:1x16x8x8:channels_last", "kernel_size=2"
    ).stdout
    timed = re.findall(r"^(\w+) +[\d.]+ [num]s +[\d.]+ [num]s +[\d.]+$", text, re.MULTILINE)
    assert timed == [backend for backend in HOST_BACKENDS if backend != "reference"]


def test_a_made_up_tensor_has_its_dtype_shape_and_layout():
    text = output_of("explain", "copy", "int16:2x3x4:channels_last").stdout
    assert text.startswith("copy(x: int16[2, 3, 4] channels_last)")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("conform", "conform needs --backend=NAME"),
        ("conform --backend=tpu", "the backend is 'tpu', but must be one of"),
        ("conform --backend=cpu summ", "there is no op 'summ'"),
        ("conform --backend=cpu add --case=nope", "there is no case 'nope'"),
        ("bench add float32:2x3 float32:2", "the shapes do not broadcast"),
        ("bench copy float32:2,3", "must be written as float32:2x3x4"),
        ("bench copy float32:-3", "sizes must not be negative"),
        ("bench copy float32:3 --backend=tpu", "no kernel of backend 'tpu'"),
        ("ops --tenon_backend_preference=tpu", "there is no backend 'tpu'"),
    ],
)
def test_a_bad_command_says_why(words, message):
    done = command_line(*words.split())
    assert done.returncode == 1
    assert message in done.stderr
