"""Aids that watch every tenon call in the process, for the length of a `with` block."""

import contextlib as _contextlib
import dataclasses as _dataclasses
import os as _os
from collections import abc as _abc

from tenon import _tenon

__all__ = ["Mismatch", "ShadowReport", "chrome_trace", "finite_check", "shadow_check"]


@_contextlib.contextmanager
def finite_check() -> _abc.Iterator[None]:
    """Finds the first call that makes a NaN or an infinity.

    It is logged when it happens, and raised as a FloatingPointError when the block ends.
    """
    check = _tenon.FiniteCheck()
    try:
        yield
    finally:
        finding = check.stop()
    if finding:
        raise FloatingPointError(finding)


@_dataclasses.dataclass(frozen=True)
class Mismatch:
    """A call that the reference answers otherwise: its saved files, and a command to replay it."""

    op: str
    message: str
    folder: str
    replay: str


@_dataclasses.dataclass
class ShadowReport:
    """Filled in when the block ends."""

    calls_checked: int = 0
    mismatches: list[Mismatch] = _dataclasses.field(default_factory=list)


@_contextlib.contextmanager
def shadow_check(
    folder: str | _os.PathLike[str],
    *,
    rate: float = 0.01,
    max_mismatches: int = 10,
    command: str = "tenon",
) -> _abc.Iterator[ShadowReport]:
    """Makes a share of the calls again on the reference backend, and saves those that differ."""
    check = _tenon.ShadowCheck(_os.fspath(folder), rate, max_mismatches, command)
    report = ShadowReport()
    try:
        yield report
    finally:
        report.calls_checked, found = check.stop()
        report.mismatches = [Mismatch(*fields) for fields in found]


@_contextlib.contextmanager
def chrome_trace(path: str | _os.PathLike[str]) -> _abc.Iterator[None]:
    """Writes each call to a JSON file that Perfetto opens."""
    trace = _tenon.ChromeTrace(_os.fspath(path))
    try:
        yield
    finally:
        trace.stop()
