"""Times PyTorch with and without `tenon.torch.enabled()`, and prints Markdown tables.

The two take turns in one process, and each one's best time counts.
"""

import argparse
import contextlib
import math
import time
from collections.abc import Callable, Iterator
from functools import partial

import torch
from timing import folded, keep_freed_memory, rewrite_section, shown_ratio

import networks
import tenon.torch

Call = Callable[[], object]
# A row's name, and what it times.
Rows = Iterator[tuple[str, Call]]

FORMATS = {"": torch.contiguous_format, ", channels-last": torch.channels_last}
POOLS = (torch.nn.MaxPool2d, torch.nn.AvgPool2d, torch.nn.AdaptiveAvgPool2d)


def best_seconds(call: Call, rounds: int, binary_ops: bool) -> list[float]:
    """Without tenon, and with it."""
    best = [math.inf, math.inf]
    for side in [0, 1, 1, 0] * rounds:
        with tenon.torch.enabled(binary_ops=binary_ops) if side else contextlib.nullcontext():
            began = time.perf_counter()
            while (start := time.perf_counter()) - began < 0.02:
                call()
                best[side] = min(best[side], time.perf_counter() - start)
    return best


def pooling_layers(
    model: torch.nn.Module, images: torch.Tensor
) -> list[tuple[torch.nn.Module, torch.Tensor, torch.Tensor]]:
    """Each pooling layer, with its input and a gradient for its output."""
    seen = []
    with contextlib.ExitStack() as hooks, torch.no_grad():
        for module in model.modules():
            if isinstance(module, POOLS):
                hook = module.register_forward_hook(lambda *call: seen.append(call))
                hooks.callback(hook.remove)
        model(images)
    return [(layer, x.clone().requires_grad_(), torch.randn_like(y)) for layer, (x,), y in seen]


def passes(model: torch.nn.Module, images: torch.Tensor) -> Rows:
    layers = pooling_layers(model.train(), images)
    labels = torch.randint(1000, [len(images)])
    # The weights stay as they are, so that every step does the same work.
    optimizer = torch.optim.SGD(model.parameters(), lr=0)

    def train() -> None:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()

    model.eval()
    yield "inference", torch.inference_mode()(lambda: model(images))
    yield "inference, pooling", torch.inference_mode()(lambda: [f(x) for f, x, _ in layers])
    model.train()
    yield "training step", train
    yield "training, pooling", lambda: [torch.autograd.grad(f(x), x, g) for f, x, g in layers]


def network_rows(batch: int) -> Rows:
    for name, make in {"ResNet-18": networks.resnet18, "GoogLeNet": networks.googlenet}.items():
        for suffix, memory_format in FORMATS.items():
            model = make().to(memory_format=memory_format)
            images = torch.randn(batch, 3, 224, 224).to(memory_format=memory_format)
            for title, call in passes(model, images):
                yield f"{name}{suffix}: {title}", call


def layer_rows(_batch: int) -> Rows:
    functional = torch.nn.functional
    for shape in [(1, 1, 4, 4), (8, 64, 56, 56)]:
        for suffix, memory_format in FORMATS.items():
            if suffix and shape[1] == 1:
                continue
            x = torch.randn(shape).to(memory_format=memory_format)
            name = "x".join(map(str, shape)) + suffix
            yield f"max_pool2d(x, 2), {name}", partial(functional.max_pool2d, x, 2)
            yield f"avg_pool2d(x, 2), {name}", partial(functional.avg_pool2d, x, 2)
            yield (
                f"adaptive_avg_pool2d(x, 1), {name}",
                partial(functional.adaptive_avg_pool2d, x, 1),
            )


def binary_rows(_batch: int) -> Rows:
    yield "x + 1, float32 16", partial(torch.add, torch.randn(16), 1)
    cases: list[tuple[str, list[tuple[int, ...]]]] = [
        ("float32", [(16,), (16,)]),
        ("float32", [(512, 512, 3), (3,)]),
        ("bfloat16", [(512, 512, 3), (3,)]),
        ("bfloat16", [(512, 2048), (2048,)]),
        ("bfloat16", [(1 << 19,), (1 << 19,)]),
        ("float16", [(1 << 19,), (1 << 19,)]),
    ]
    for dtype, shapes in cases:
        x, y = (torch.randn(shape).to(getattr(torch, dtype)) for shape in shapes)
        name = f"{dtype} {' and '.join('x'.join(map(str, shape)) for shape in shapes)}"
        yield f"x + y, {name}", partial(torch.add, x, y)
        yield f"x * y, {name}", partial(torch.mul, x, y)


TABLES = {"networks": network_rows, "layers": layer_rows, "binary": binary_rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--only", choices=TABLES)
    choice.add_argument("--write", action="store_true", help="rewrite the manual's tables")
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    keep_freed_memory()
    torch.manual_seed(0)
    torch.set_num_threads(options.threads)
    tenon.set_num_threads(options.threads)

    lines: list[str] = []
    for title in [options.only] if options.only else TABLES:
        table = [f"| {title} | PyTorch | with tenon | ratio |", "|---|--:|--:|--:|"]
        for name, call in TABLES[title](options.batch):
            plain, ours = best_seconds(call, options.rounds, binary_ops=title == "binary")
            times = f"{plain * 1e3:.3g} | {ours * 1e3:.3g}"
            table.append(f"| {name} | {times} | {shown_ratio(plain / ours)} |")
        print(*table, "", sep="\n", flush=True)
        lines += folded(title.capitalize(), table)
    if options.write:
        rewrite_section("eager", lines)


if __name__ == "__main__":
    main()
