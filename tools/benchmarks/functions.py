"""Times the functions of one input, and a user's fused op, beside PyTorch on one thread."""

import argparse
from collections.abc import Iterator
from functools import partial

import torch
from cases import Call
from timing import best_seconds, keep_freed_memory, rewrite_section, shown_ratio

import tenon

FUNCTIONS = ["relu", "sqrt", "exp", "log", "sin", "tanh", "erf", "sigmoid", "silu", "gelu"]
DTYPES = [torch.float32, torch.bfloat16]


def pytorch_bias_gelu(x: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.gelu(x + bias)


def calls(op: str, shape: tuple[int, int], dtype: torch.dtype) -> dict[str, Call]:
    x = torch.randn(shape).to(dtype)
    inputs = [x.abs() if op in ("sqrt", "log") else x]
    if op == "bias_gelu":
        inputs.append(torch.randn(shape[1]).to(dtype))
    peer = getattr(torch, op, getattr(torch.nn.functional, op, pytorch_bias_gelu))
    ours = partial(tenon._tenon.op_function(op), *map(tenon.from_dlpack, inputs))
    expected = peer(*(x.double() for x in inputs)).to(dtype)
    torch.testing.assert_close(torch.from_dlpack(ours()), expected)
    return {"tenon": ours, "PyTorch": partial(peer, *inputs)}


def rows() -> Iterator[str]:
    yield "| op | shape | float32: tenon | PyTorch | ratio | bfloat16: tenon | PyTorch | ratio |"
    yield "|---|---|" + "--:|" * 6
    fused = [("bias_gelu", shape) for shape in [(16, 768), (128, 3072), (4096, 3072)]]
    for op, shape in [*((op, (128, 3072)) for op in FUNCTIONS), *fused]:
        cells = [f"`{op}`", "x".join(map(str, shape))]
        for dtype in DTYPES:
            ours, theirs = best_seconds(calls(op, shape, dtype), rounds=5).values()
            cells += [f"{ours * 1e3:.3g}", f"{theirs * 1e3:.3g}", shown_ratio(theirs / ours)]
        yield f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugin", help="examples/bias_gelu.cc, built as a plug-in")
    parser.add_argument("--write", action="store_true", help="rewrite the manual's table")
    options = parser.parse_args()
    tenon.load_plugin(options.plugin)
    keep_freed_memory()
    torch.set_num_threads(1)
    tenon.set_num_threads(1)
    table = list(rows())
    print(*table, sep="\n")
    if options.write:
        rewrite_section("functions", table)


if __name__ == "__main__":
    main()
