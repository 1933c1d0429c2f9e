"""tenon.compile: a function of tenon ops, run as a prepared graph."""

import collections
import dataclasses
import functools
import threading
from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeAlias, overload

from tenon import _tenon

# Prepared graphs that one function keeps. They share their packed weights and their memory.
_MOST_PREPARED = 64
_ARRAY = "array"
_PLAIN = (bool, int, float, str, bytes, type(None))

# An argument or a result, or its outline.
Nested: TypeAlias = Any
Function = Callable[..., Nested]


def _is_array(value: object) -> bool:
    is_numpy_scalar = hasattr(value, "__array_interface__") and not hasattr(value, "__len__")
    return hasattr(value, "__dlpack__") or (
        hasattr(value, "__array__") and not isinstance(value, type) and not is_numpy_scalar
    )


def _outline(value: Nested, arrays: list[Any]) -> Hashable:
    """Takes the arrays out of nested tuples, lists and dicts. What is left can rebuild it."""
    kind = type(value)
    if kind is _tenon.Tensor or (kind not in _PLAIN and _is_array(value)):
        arrays.append(value)
        return _ARRAY
    if isinstance(value, tuple | list):
        return kind, tuple([_outline(item, arrays) for item in value])
    if isinstance(value, dict):
        return kind, tuple([(key, _outline(item, arrays)) for key, item in value.items()])
    # 1, 1.0 and True are equal, as are 0.0 and -0.0, but they give different results.
    return kind, _Fixed(value, repr(value) if hasattr(value, "__float__") else value)


@dataclasses.dataclass(frozen=True, slots=True)
class _Fixed:
    value: object = dataclasses.field(compare=False)
    identity: object


def _rebuilt(outline: Nested, arrays: Iterator[Any]) -> Nested:
    if outline is _ARRAY:
        return next(arrays)
    kind, content = outline
    if isinstance(content, _Fixed):
        return content.value
    if issubclass(kind, dict):
        return {key: _rebuilt(item, arrays) for key, item in content}
    items = [_rebuilt(item, arrays) for item in content]
    return kind(*items) if hasattr(kind, "_fields") else kind(items)


class Compiled:
    """What `tenon.compile` gives. Several threads may call it at once."""

    def __init__(
        self,
        function: Function,
        *,
        exact: bool = False,
        autotune: bool = False,
        device: str | None = None,
        host_threads: Callable[[], int] = int,
        store: "_tenon.GraphStore | None" = None,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._exact, self._autotune, self._device = exact, autotune, device
        self._host_threads = host_threads
        self._store = store or _tenon.GraphStore()
        self._lock = threading.Lock()
        self._prepared: collections.OrderedDict[Hashable, tuple[_tenon.PreparedGraph, Hashable]] = (
            collections.OrderedDict()
        )

    def __call__(self, *args: Nested, **kwargs: Nested) -> Nested:
        if _tenon.is_tracing():
            return self._function(*args, **kwargs)
        inputs, graph, results = self._prepare(args, kwargs)
        return _rebuilt(results, iter(inputs.run(graph, self._device is not None)))

    def __get__(self, instance: object, owner: type | None = None) -> Nested:
        return self if instance is None else functools.partial(self, instance)

    def explain(self, *args: Nested, **kwargs: Nested) -> str:
        """Prints the steps for these arguments, their kernels, what was fused and the memory.

        It also returns that text.
        """
        text = self._prepare(args, kwargs)[1].explain()
        print(text, end="")
        return text

    def _prepare(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple["_tenon.GraphInputs", "_tenon.PreparedGraph", Hashable]:
        arrays: list[Any] = []
        given = _outline(args, arrays), _outline(kwargs, arrays) if kwargs else (dict, ())
        inputs = _tenon.GraphInputs(arrays, self._host_threads())
        key = given, inputs.key()
        with self._lock:
            if (known := self._prepared.get(key)) is not None:
                self._prepared.move_to_end(key)
                return inputs, *known
        results: Hashable = None

        def traced(symbols: list[_tenon.Tensor]) -> list[Any]:
            nonlocal results
            remaining = iter(symbols)
            outputs: list[Any] = []
            positional, named = (_rebuilt(part, remaining) for part in given)
            results = _outline(self._function(*positional, **named), outputs)
            return outputs

        graph = inputs.trace(traced, self._store, self._device, self._exact, self._autotune)
        with self._lock:
            self._prepared[key] = graph, results
            if len(self._prepared) > _MOST_PREPARED:
                self._prepared.popitem(last=False)
        return inputs, graph, results


@overload
def compile(function: Function, exact: bool = ..., *, autotune: bool = ...) -> Compiled: ...
@overload
def compile(*, exact: bool = ..., autotune: bool = ...) -> Callable[[Function], Compiled]: ...
def compile(
    function: Function | None = None, exact: bool = False, *, autotune: bool = False
) -> Nested:
    """Runs a function of tenon ops as one graph, with the bits of its separate calls.

    The function is traced once for each set of shapes, dtypes and strides, and for each value of
    its other arguments. Arrays may come in tuples, lists and dicts, as results may. An array that
    it uses but is not given is a constant, and must not change.
    """
    if function is None:
        return functools.partial(compile, exact=exact, autotune=autotune)
    if not callable(function):
        raise TypeError(f"compile: its argument is {function!r}, but must be a function")
    return Compiled(function, exact=exact, autotune=autotune)
