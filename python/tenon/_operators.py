"""Python's operators on a Tensor. Each is a call of an op, and follows that op's rules."""

import functools
import numbers
from collections.abc import Callable
from types import EllipsisType

from tenon._tenon import Tensor, op_function

_ARITHMETIC = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pow": "pow",
    "matmul": "tenon::matmul",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "lshift": "left_shift",
    "rshift": "right_shift",
}
_COMPARISONS = {
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
}

_Method = Callable[[Tensor, object], object]

# Ops are found on first use, as a build may leave some out.
_function = functools.cache(op_function)


def _call(op: str, *inputs: object, **keywords: object) -> Tensor:
    result: Tensor = _function(op)(*inputs, **keywords)
    return result


def _binary(op: str, is_reflected: bool = False) -> _Method:
    def method(self: Tensor, other: object) -> object:
        function = _function(op)
        try:
            return function(other, self) if is_reflected else function(self, other)
        except TypeError:  # `other` holds no numbers, so Python asks it, or compares identities.
            return NotImplemented

    return method


def _in_place(op: str) -> _Method:
    return lambda self, other: _call(op, self, other, out=self)


def _negative(x: Tensor) -> Tensor:
    if x.dtype == "bool":
        raise TypeError("a bool tensor cannot be negated; use ~")
    return _call("tenon::negative", x)


def _assign(x: Tensor, index: int | slice | EllipsisType | None, value: object) -> None:
    view = x[index]
    if isinstance(value, numbers.Real):
        _call("where", True, value, view, out=view)
    else:
        _call("copy", _call("cast", value, dtype=x.dtype).expand(view.shape), out=view)


def define_operators() -> None:
    """Adding `==` to a finished class leaves it hashable, by identity."""
    methods: dict[str, Callable[..., object]] = {
        "neg": _negative,
        "pos": lambda x: _call("copy", x),
        "abs": lambda x: _call("tenon::abs", x),
        "invert": lambda x: _call("tenon::bitwise_not", x),
        "setitem": _assign,
    }
    for name, op in (_ARITHMETIC | _COMPARISONS).items():
        methods[name] = _binary(op)
    for name, op in _ARITHMETIC.items():
        methods[f"r{name}"] = _binary(op, is_reflected=True)
        methods[f"i{name}"] = _in_place(op)
    for name, method in methods.items():
        setattr(Tensor, f"__{name}__", method)
