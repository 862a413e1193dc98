"""Comparing small squares of pixels, in a few vector instructions on any processor."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

SIDE = 8  # px

_BYTE, _WORD = ir.IntType(8), ir.IntType(32)


def _load(context: Any, builder: Any, array_type: Any, array: Any, start: Any, width: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    rows = ir.Constant(ir.VectorType(ir.IntType(8 * SIDE), SIDE), None)
    for row in range(SIDE):
        place = builder.gep(data, [builder.add(start, builder.mul(width, width.type(row)))])
        pixels = builder.load(builder.bitcast(place, rows.type.element.as_pointer()), align=1)
        rows = builder.insert_element(rows, pixels, _WORD(row))
    return builder.zext(builder.bitcast(rows, ir.VectorType(_BYTE, SIDE**2)), ir.VectorType(_WORD, SIDE**2))


@intrinsic  # type: ignore[untyped-decorator]
def difference(_: Any, one: Any, start: Any, width: Any, other: Any, other_start: Any, other_width: Any) -> Any:
    """The sum of absolute differences between two squares, given by their first pixels in flat pictures.

    Written as LLVM vectors, because numba leaves loops of eight scalar, which is ten times slower.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _load(context, builder, signature.args[0], *values[:3])
        second = _load(context, builder, signature.args[3], *values[3:])
        signed = builder.sub(first, second)
        negative = builder.icmp_signed("<", signed, ir.Constant(signed.type, None))
        sizes = builder.select(negative, builder.sub(second, first), signed)
        adding = ir.FunctionType(_WORD, [sizes.type])
        total = cgutils.get_or_insert_function(builder.module, adding, f"llvm.vector.reduce.add.v{SIDE**2}i32")
        return builder.zext(builder.call(total, [sizes]), ir.IntType(64))

    return types.int64(one, types.int64, types.int64, other, types.int64, types.int64), generate
