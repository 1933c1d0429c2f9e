"""The example of torch.distributed, on two gloo processes that talk over loopback."""

import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

from support import ROOT, run


def test_two_processes_get_what_one_would():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": "2"}
    environment = {**os.environ, **group, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}

    def process(rank):
        script = ROOT / "examples/distributed.py"
        return run(sys.executable, script, env={**environment, "RANK": str(rank)}, timeout=300)

    with ThreadPoolExecutor(2) as threads:
        first, _ = threads.map(process, range(2))
    assert first.splitlines() == [
        "the step matches PyTorch's on one process, and ran max_pool2d_with_indices"
        " adaptive_avg_pool2d adaptive_avg_pool2d_backward max_pool2d_backward",
        "sharded inference has one process's bits",
        *(f"the histogram equals one process's, and counted {n}" for n in (99900, 99900, 1, 0)),
    ]
