"""Writes the ops' stubs from their declarations: ./tenon python tools/packaging/write_stubs.py"""

import inspect
import subprocess
import textwrap
from pathlib import Path

import tenon
from tenon import _tenon

STUB = Path(__file__).resolve().parents[2] / "python/tenon/_ops.pyi"

HEADER = """\
# The ops that tenon.__getattr__ finds, for type checkers and editors.
# Generated: ./tenon python tools/packaging/write_stubs.py
from collections.abc import Sequence as _Sequence
from typing import SupportsFloat as _Number
from typing import SupportsIndex as _Integer

from tenon._tenon import Queue as _Queue
from tenon._tenon import Tensor as _Tensor
from tenon._tenon import _Array, _HasArray, _Operand
"""

ATTRIBUTE_TYPES = {
    "bool": "bool",
    "int": "_Integer",
    "int64": "_Integer",
    "float": "_Number",
    "double": "_Number",
    "scalar": "_Number",
    "string": "str",
    "dtype": "object",
    "int list": "_Integer | _Sequence[_Integer] | _HasArray",
}
SIZES_OR_NONE = "_Integer | _Sequence[_Integer | None] | _HasArray"


def function_stub(op: str) -> str:
    function = getattr(tenon, op)
    inputs, attributes, output_count, *_ = _tenon.declaration(op)
    types = {
        name: "_Sequence[_Array]" if is_list else "_Operand" if is_operand else "_Array"
        for name, _, is_operand, is_list in inputs
    }
    for name, kind, *_ in attributes:
        types[name] = SIZES_OR_NONE if name == "output_size" else ATTRIBUTE_TYPES[kind]
    out = "_Array" if output_count == 1 else "_Sequence[_Array | None]"
    types |= {"out": out, "backend": "str", "queue": "_Queue", "exact": "bool"}

    parameters = []
    for name, parameter in inspect.signature(function).parameters.items():
        has_default = parameter.default is not parameter.empty
        default = f" | None = {parameter.default!r}" if has_default else ""
        parameters.append(f"{name}: {types[name]}{default}")
    parameters.insert(len(inputs), "*")
    parameters.append("keep_stride_order: bool = False")
    result = "_Tensor" if output_count == 1 else f"tuple[{', '.join(['_Tensor'] * output_count)}]"
    doc = "\n    ".join(textwrap.wrap(function.__doc__.split("\n\n")[1], width=90))
    return f'def {op}({", ".join(parameters)}) -> {result}:\n    """{doc}"""\n'


def stubs() -> str:
    text = "\n".join([HEADER, *map(function_stub, tenon.ops())])
    command = ["ruff", "format", "--no-cache", f"--stdin-filename={STUB}"]
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


if __name__ == "__main__":
    STUB.write_text(stubs())
