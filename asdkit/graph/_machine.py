"""What the kernels need from the compiler: bit counts and short vectors.

A *lanes* value is ``LANES`` float64 numbers held in registers, and a *mask* is an
integer with a bit for each of them. LLVM lowers both to the vector instructions of the
machine at hand. Plain loops would keep running sums in memory, at several times the
cost. As for numba's own indexing, bounds are checked only under ``NUMBA_BOUNDSCHECK``.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

LANES = 32

# Numba's annotations take an intrinsic's typing context for a caller's argument.
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic

_INT32 = ir.IntType(32)
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_ZERO = ir.Constant(_VECTOR, None)


class _Lanes(types.Type):
    """Numba's name for the vector type."""


_lanes = _Lanes("lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _spread(builder: Any, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), None)
    first = builder.insert_element(empty, scalar, _INT32(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INT32, LANES)(None))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, Any]:
    """Give the address and type of block ``args[1]`` in the array ``args[0]``."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    block = ir.VectorType(context.get_data_type(array_type.dtype), LANES)
    index = context.cast(builder, args[1], index_type, types.intp)
    if context.enable_boundscheck:
        n_blocks = builder.udiv(array.nitems, index.type(LANES))
        cgutils.do_boundscheck(context, builder, index, n_blocks)
    start = builder.gep(array.data, [builder.mul(index, index.type(LANES))])
    return builder.bitcast(start, block.as_pointer()), block


@_intrinsic
def popcount(_: Any, word: Any) -> Any:
    """Count the set bits of a 64-bit word."""
    return types.int64(word), lambda _, builder, __, args: builder.ctpop(args[0])


@_intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """Give the position of the lowest set bit of a non-zero 64-bit word."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(word), emit


@_intrinsic
def fill(_: Any, value: Any) -> Any:
    """Put one number in every lane."""
    return _lanes(types.float64), lambda _, builder, __, args: _spread(builder, args[0])


@_intrinsic
def load(_: Any, array: Any, block: Any) -> Any:
    """Read the given block of ``LANES`` numbers from a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, vector = _address(context, builder, signature, args)
        return builder.load(address, align=8, typ=vector)

    return _lanes(array, block), emit


@_intrinsic
def store(_: Any, array: Any, block: Any, values: Any) -> Any:
    """Write the given block of a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args)[0], align=8)
        return context.get_dummy_value()

    return types.none(array, block, values), emit


@_intrinsic
def overlaps(_: Any, words: Any, block: Any, word: Any) -> Any:
    """Count the bits that each word in a block of ``words`` shares with ``word``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, vector = _address(context, builder, signature, args)
        block = builder.load(address, align=8, typ=vector)
        count = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector]), f"llvm.ctpop.v{LANES}i64"
        )
        counts = builder.call(count, [builder.and_(block, _spread(builder, args[2]))])
        narrow = builder.trunc(counts, ir.VectorType(_INT32, LANES))
        return builder.sitofp(narrow, _VECTOR)

    return _lanes(words, block, word), emit


@_intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Take the lanes in ``mask`` from ``chosen`` and the rest from ``otherwise``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.trunc(args[0], ir.IntType(LANES))
        flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), LANES))
        return builder.select(flags, args[1], args[2])

    return _lanes(types.int64, chosen, otherwise), emit


@_intrinsic
def positive(_: Any, values: Any) -> Any:
    """Give the mask of the lanes above zero."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.fcmp_ordered(">", args[0], _ZERO)
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(values), emit


@_intrinsic
def total(_: Any, values: Any) -> Any:
    """Add the lanes up pairwise, in the same order on every machine."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0]
        while half := vector.type.count // 2:
            picks = ir.VectorType(_INT32, half)
            low, high = (
                builder.shuffle_vector(
                    vector, vector, picks(list(range(at, at + half)))
                )
                for at in (0, half)
            )
            vector = builder.fadd(low, high)
        return builder.extract_element(vector, _INT32(0))

    return types.float64(values), emit


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    @_intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(*args)

        return _lanes(left, right), emit

    @overload(symbol)
    def resolve(left, right):  # type: ignore[no-untyped-def]  # Must match the lambda.
        return (
            (lambda left, right: apply(left, right))
            if left == right == _lanes
            else None
        )


_define(operator.add, "fadd")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
