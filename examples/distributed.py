"""tenon under torch.distributed: a data-parallel step, sharded inference and a histogram.

    ./tenon python -m torch.distributed.run --nproc-per-node=2 examples/distributed.py

tenon works on each process's own shard, and PyTorch does all the communication.
"""

import copy
import math

import torch
import torch.distributed as dist
from torch import nn

import tenon
import tenon.torch


def own_shard(whole: torch.Tensor) -> torch.Tensor:
    return whole.tensor_split(dist.get_world_size())[dist.get_rank()]


def sharded_histogram(shard: torch.Tensor, bins: int) -> torch.Tensor:
    """On every process, the counts that `tenon.histogram` gives for all the floating shards.

    The edges follow from the range alone, and counts are integers. So once the processes agree on
    the range, the sum is exact however the data is split.
    """
    finite = shard[shard.isfinite()].double()
    # With the minimum negated, one reduction finds both bounds.
    bounds = torch.full([2], -math.inf, dtype=torch.float64)
    if finite.numel() > 0:
        bounds = torch.stack([-finite.min(), finite.max()])
    dist.all_reduce(bounds, dist.ReduceOp.MAX)
    low, high = -bounds[0].item(), bounds[1].item()
    if low > high:  # No process has a finite value, so any range counts nothing.
        low = high = 0
    counts = torch.ops.tenon.histogram(shard, bins=bins, min=low, max=high)
    dist.all_reduce(counts)
    return counts


def train_one_step(model: nn.Module, images: torch.Tensor, labels: torch.Tensor) -> None:
    nn.functional.cross_entropy(model(images), labels).backward()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter -= 0.1 * parameter.grad


def report(line: str) -> None:
    if dist.get_rank() == 0:
        print(line)


def show_data_parallel_step() -> None:
    model = nn.Sequential(
        nn.Conv2d(3, 8, 3),
        nn.MaxPool2d(3, stride=2),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(8, 10),
    )
    batch = 4 * dist.get_world_size()
    images, labels = torch.randn(batch, 3, 16, 16), torch.randint(10, [batch])
    alone = copy.deepcopy(model)
    train_one_step(alone, images, labels)

    parallel = nn.parallel.DistributedDataParallel(model)
    with tenon.torch.enabled(), tenon.trace() as calls:
        train_one_step(parallel, own_shard(images), own_shard(labels))

    torch.testing.assert_close(model.state_dict(), alone.state_dict())
    report(f"the step matches PyTorch's on one process, and ran {' '.join(c.op for c in calls)}")


@torch.no_grad()  # type: ignore[untyped-decorator]
def show_sharded_inference() -> None:
    """An exact result does not depend on the rest of the batch, so shards give the same bits."""
    model = nn.TransformerEncoderLayer(32, 4, 64, batch_first=True).eval()
    compiled = torch.compile(model, backend="tenon", options={"exact": True, "strict": True})
    tokens = torch.randn(3 * dist.get_world_size(), 10, 32)
    own = compiled(own_shard(tokens)).contiguous()
    shards = [torch.empty_like(own) for _ in range(dist.get_world_size())]
    dist.all_gather(shards, own)
    torch.testing.assert_close(torch.cat(shards), compiled(tokens), rtol=0, atol=0)
    report("sharded inference has one process's bits")


def show_sharded_histogram() -> None:
    noise = torch.randn(100_001)
    noise[::1000] = math.nan
    # Sorted data gives each shard a range of its own, and one value leaves a shard empty.
    for values in (noise, noise.sort().values, torch.tensor([2.5]), torch.tensor([math.inf])):
        counts = sharded_histogram(own_shard(values), bins=64)
        expected = torch.from_dlpack(tenon.histogram(values, bins=64))
        torch.testing.assert_close(counts, expected, rtol=0, atol=0)
        report(f"the histogram equals one process's, and counted {counts.sum()}")


def main() -> None:
    dist.init_process_group("gloo")
    torch.manual_seed(0)  # Each process makes the same data, to compare with the whole.
    show_data_parallel_step()
    show_sharded_inference()
    show_sharded_histogram()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
