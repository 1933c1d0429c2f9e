"""These tests load the plug-in, so tests/python/test_opencl.py gives each file a process."""

import os

import pytest

import tenon


@pytest.fixture(scope="session", autouse=True)
def plugin():
    tenon.load_plugin(os.environ["TENON_OPENCL_PLUGIN"])
