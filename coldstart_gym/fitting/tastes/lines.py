"""Adding to eight neighbouring numbers with one instruction, which numba does not find by itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANES = 8


@intrinsic  # type: ignore[untyped-decorator]
def add_line(typing_context: Any, sums: Any, row: Any, line: Any, x: Any) -> Any:
    """In a kernel, `sums[row] += line[0] + x * line[1]`, for contiguous float32 arrays [N, LANES] and [2, LANES]."""
    table = types.float32[:, ::1]
    vector = ir.VectorType(ir.FloatType(), LANES)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def address(array: Any, position: Any) -> Any:
            start = context.make_array(table)(context, builder, array).data
            return builder.gep(builder.bitcast(start, vector.as_pointer()), [position])

        sums, row, line, x = arguments
        intercepts, slopes = (builder.load(address(line, row.type(position)), align=4) for position in (0, 1))
        in_every_lane = vector(ir.Undefined)
        for lane in range(LANES):
            in_every_lane = builder.insert_element(in_every_lane, x, row.type(lane))
        added = builder.fadd(intercepts, builder.fmul(in_every_lane, slopes))
        target = address(sums, row)
        builder.store(builder.fadd(builder.load(target, align=4), added), target, align=4)
        return context.get_dummy_value()

    return types.none(table, types.int64, table, types.float32), generate
