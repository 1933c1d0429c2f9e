import numpy as np
import pytest

import tenon
from support import Backend


@pytest.fixture(params=tenon.instruction_sets())
def instruction_set(request):
    tenon.set_instruction_set(request.param)
    yield request.param
    tenon.set_instruction_set(tenon.instruction_sets()[0])


@pytest.fixture(params=["reference", "cpu"])
def backend(request):
    """Each backend that has every op."""
    return Backend(request.param)


@pytest.fixture(params=["reference", *(f"cpu-{name}" for name in tenon.instruction_sets())])
def kernels(request):
    """As `backend`, with the cpu backend on each of its instruction sets."""
    name, _, instruction_set = request.param.partition("-")
    tenon.set_instruction_set(instruction_set or tenon.instruction_sets()[0])
    yield Backend(name)
    tenon.set_instruction_set(tenon.instruction_sets()[0])


@pytest.fixture(autouse=True)
def three_threads():
    """An odd count splits work unevenly, whatever cores the machine has."""
    tenon.set_num_threads(3)


@pytest.fixture(params=[0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 9))])
def rng(request):
    """One seed in the quick suite, and eight more in the slow one."""
    return np.random.default_rng(request.param)
