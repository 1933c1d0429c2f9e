"""Seeded random functions of ops, with views, shared values, several outputs and half types."""

import math
import random

import ml_dtypes
import numpy as np

import tenon

FLOATS = {
    "float32": np.float32,
    "float64": np.float64,
    "float16": np.float16,
    "bfloat16": ml_dtypes.bfloat16,
}
UNARY = ["relu", "negative", "abs", "tanh", "sigmoid", "gelu", "silu", "floor", "isnan", "copy"]
BINARY = ["add", "subtract", "multiply", "maximum", "minimum", "divide", "less"]


def bits_of(value):
    """Equal for equal dtypes, shapes and bits. Only a NaN's payload is free."""
    if isinstance(value, tuple | list):
        return [*map(bits_of, value)]
    wide = np.from_dlpack(tenon.cast(value.to("cpu"), dtype="float64"))
    return value.dtype, value.shape, np.where(np.isnan(wide), np.nan, wide).tobytes()


class RandomGraph:
    """Each call of it makes the same choices, as those depend on the seed and the shapes alone."""

    def __init__(self, seed, *, largest=400_000, exact=False):
        self.seed, self.largest, self.exact = seed, largest, exact
        choose = random.Random(seed)
        self.dtype = choose.choice(["float32"] * 4 + [*FLOATS])
        shape = [choose.choice([1, 2, 3, 8, 17, 48, 130]) for _ in range(choose.randint(1, 4))]
        while math.prod(shape) > largest:
            shape[shape.index(max(shape))] //= 2
        self.shape = shape

    def array(self, shape):
        values = self.numbers.standard_normal(shape).round(self.choose.choice([0, 1, 6]))
        return tenon.copy(np.asarray(values).astype(FLOATS[self.dtype])).to(self.device)

    def __call__(self, *inputs):
        self.choose, self.numbers = random.Random(self.seed), np.random.default_rng(self.seed)
        self.values = [*inputs]
        moves = (
            [self.unary] * 3
            + [self.binary] * 5
            + [self.view, self.view, self.product, self.rows, self.other]
        )
        for _ in range(self.choose.randint(2, 24)):
            x = self.choose.choice(self.values[-1:] * 5 + self.values[-4:])
            result = self.choose.choice(moves)(
                x if x.dtype in FLOATS else tenon.cast(x, dtype=self.dtype)
            )
            if math.prod(result.shape) <= self.largest:
                self.values.append(result)
        return [self.values[-1], *self.choose.sample(self.values, self.choose.randint(0, 2))]

    def call(self, op, *inputs, **attributes):
        return getattr(tenon, op)(*inputs, **attributes, exact=self.exact)

    def partner(self, x):
        alike = [each for each in self.values if each.shape == x.shape]
        shape = [self.choose.choice([size, 1]) for size in x.shape][
            self.choose.randint(0, len(x.shape)) :
        ]
        return self.choose.choice(
            [*alike, 2, -0.0, 0.37, self.array(shape), self.array(x.shape[-1:])]
        )

    def unary(self, x):
        if self.choose.random() < 0.2:
            return tenon.cast(x, dtype=self.choose.choice([*FLOATS, "int32", "uint8", "bool"]))
        return self.call(self.choose.choice(UNARY), x)

    def binary(self, x):
        op, y = self.choose.choice([*BINARY, "where", "clamp"]), self.partner(x)
        if op == "where":
            return self.call(op, self.call("less", x, 0.3), x, y)
        if op == "clamp":
            return self.call(op, x, self.choose.choice([0, -1, None]), self.choose.choice([0, 6]))
        return self.call(op, *self.choose.sample([x, y], 2))

    def view(self, x):
        rank, kind = len(x.shape), self.choose.randrange(4)
        if kind == 0 or rank == 0:
            divisor = self.choose.choice([n for n in range(1, 18) if math.prod(x.shape) % n == 0])
            return x.reshape(self.choose.choice([[divisor, -1], [-1, divisor], [1, -1, divisor]]))
        if kind == 1:
            return x.permute(self.choose.sample(range(rank), rank))
        if kind == 2:
            return x[..., :: self.choose.choice([-1, 2])]
        return tenon.call_as("aten", "expand", [x], {"size": [2, *x.shape]})[0] if rank < 5 else x

    def product(self, x):
        count = self.choose.choice([1, 5, 16, 40])
        if len(x.shape) in (3, 4) and self.choose.random() < 0.6:
            groups = self.choose.choice([1, x.shape[1]])
            filters, kernel = count if groups == 1 else groups, self.choose.choice([1, 3])
            weight = self.array([filters, x.shape[1] // groups] + [kernel] * (len(x.shape) - 2))
            bias = self.choose.choice([None, self.array([filters])])
            op = f"conv{len(x.shape) - 2}d"
            return self.call(
                op,
                tenon.cast(x, dtype=self.dtype),
                weight,
                bias,
                padding=kernel // 2,
                groups=groups,
            )
        if not x.shape:
            return x
        if (
            len(x.shape) > 1
            and x.shape[-2] ** 2 * math.prod(x.shape[:-2]) <= self.largest
            and self.choose.random() < 0.4
        ):
            rank = len(x.shape)
            return self.call("matmul", x, x.permute([*range(rank - 2), rank - 1, rank - 2]))
        return self.call("matmul", x, self.array([x.shape[-1], count])) if x.shape[-1] < 5000 else x

    def rows(self, x):
        if not x.shape:
            return x
        axis = self.choose.choice([-1, -1, self.choose.randrange(len(x.shape))])
        op = self.choose.choice(["softmax", "layer_norm", "cumsum", "sum", "mean", "amax"])
        if op not in ("sum", "mean", "amax"):
            return self.call(op, x, axis=axis)
        if self.choose.random() < 0.4:
            return self.call(op, x, axes=self.choose.choice([[axis], []]))
        return self.call("subtract", x, self.call(op, x, axes=[axis], keepdims=True))

    def other(self, x):
        if not x.shape:
            return x
        kind = self.choose.randrange(3)
        if kind == 0:
            return self.call(
                "concat", [x, self.call("relu", x)], axis=self.choose.randrange(len(x.shape))
            )
        if kind == 1:
            return self.call("pad", x, padding=[1, 2], value=3)
        result = self.call("multiply", x, 3)
        before = self.call("add", result, 1)
        tenon.negative(result, out=result)
        return self.call("subtract", before, result)

    def check(self, device):
        self.choose, self.numbers, self.device = (
            random.Random(self.seed),
            np.random.default_rng(-self.seed % 997),
            device,
        )
        inputs = [
            self.array(self.shape),
            self.array(self.shape[::-1]).permute([*range(len(self.shape))][::-1]),
        ]
        compiled = tenon.compile(self, exact=self.exact)
        separate = bits_of(self(*inputs))
        for _ in range(2):
            assert bits_of(compiled(*inputs)) == separate, compiled.explain(*inputs)
