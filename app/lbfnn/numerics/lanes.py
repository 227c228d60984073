"""Vectors of `LANES` floats that kernels hold in registers.

A kernel treats a vector like one float, with `+ - * /` and the functions here, and so handles
`LANES` rows in each step. LLVM splits it into whatever registers the processor has. Lanes never
mix, so a row's result does not depend on the rows beside it.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 32
Lanes = Any  # a vector exists only inside compiled code

_FLOATS = ir.VectorType(ir.DoubleType(), LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Any) -> None:
        super().__init__(manager, lanes, _FLOATS)


def _lanewise(emit: Callable[..., Any], returns: Any = _LANES) -> Callable[..., Any]:
    """Types an operation whose arguments are vectors, or numbers to repeat in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = []
        for kind, value in zip(signature.args, values, strict=True):
            if kind != _LANES:
                number = context.cast(builder, value, kind, types.float64)
                first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
                value = builder.shuffle_vector(
                    first, first, ir.VectorType(ir.IntType(32), LANES)(None)
                )
            vectors.append(value)
        return emit(builder, *vectors)

    return lambda *kinds: (returns(*kinds), generate)


def _unary(emit: Callable[..., Any], returns: Any = _LANES) -> Any:
    return intrinsic(lambda typing, a: _lanewise(emit, returns)(a))


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda typing, a, b: _lanewise(emit)(a, b))


def _call(builder: Any, name: str, returns: Any, *values: Any, flags: tuple[str, ...] = ()) -> Any:
    kind = ir.FunctionType(returns, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, values, fastmath=flags)


def _choose(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _on_bits(shift: str) -> Any:
    def emit(builder: Any, a: Any) -> Any:
        shifted = getattr(builder, shift)(builder.bitcast(a, _BITS), _BITS([52] * LANES))
        return builder.bitcast(shifted, _FLOATS)

    return _unary(emit)


def _total(builder: Any, a: Any) -> Any:
    zero = ir.DoubleType()(-0.0)
    return _call(builder, "vector.reduce.fadd", zero.type, zero, a, flags=("reassoc",))


def _either(builder: Any, a: Any, b: Any) -> Any:
    return builder.bitcast(builder.or_(*(builder.bitcast(v, _BITS) for v in (a, b))), _FLOATS)


splat = _unary(lambda builder, a: a)
sqrt = _unary(lambda builder, a: _call(builder, "sqrt", _FLOATS, a))
absolute = _unary(lambda builder, a: _call(builder, "fabs", _FLOATS, a))
total = _unary(_total, types.float64)
maximum = _binary(lambda builder, a, b: _choose(builder, a, b, b, a))  # a where either is NaN
minimum = _binary(lambda builder, a, b: _choose(builder, b, a, b, a))  # a where either is NaN
where_less = intrinsic(lambda typing, a, b, then, other: _lanewise(_choose)(a, b, then, other))

# A float's exponent field starts at bit 52.
bits_to_exponent = _on_bits("shl")
exponent_to_bits = _on_bits("lshr")
bits_or = _binary(_either)


def _overload_arithmetic(instruction: str, *symbols: Any) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))
    for symbol in symbols:
        overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if _LANES in (a, b) else None)


_overload_arithmetic("fadd", operator.add, operator.iadd)
_overload_arithmetic("fsub", operator.sub, operator.isub)
_overload_arithmetic("fmul", operator.mul, operator.imul)
_overload_arithmetic("fdiv", operator.truediv, operator.itruediv)


@intrinsic
def polynomial(typing: Any, x: Any, coefficients: Any) -> Any:
    """Horner's rule, written out: a compiled loop over a tuple jumps through a table each step."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first, *rest = cgutils.unpack_tuple(builder, values[1])
        repeat = _lanewise(lambda builder, a: a)(types.float64)
        value = repeat[1](context, builder, repeat[0], [first])
        for term in rest:
            term = repeat[1](context, builder, repeat[0], [term])
            value = _call(builder, "fmuladd", _FLOATS, value, values[0], term)
        return value

    return _LANES(x, coefficients), generate


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Where `array[index]` is. An index that is one short means the start of the last axis."""
    kind, index_kind = signature.args[:2]
    if isinstance(index_kind, types.BaseTuple):
        parts = list(zip(cgutils.unpack_tuple(builder, values[1]), index_kind, strict=True))
    else:
        parts = [(values[1], index_kind)]
    index = [context.cast(builder, value, part, types.intp) for value, part in parts]
    index += [context.get_constant(types.intp, 0)] * (kind.ndim - len(index))
    array = context.make_array(kind)(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(pointer, _FLOATS.as_pointer())


def _holds_lanes(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float64 and array.layout == "C"


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The `LANES` floats from `array[index]` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8, typ=_FLOATS)

    return (_LANES(array, index), generate) if _holds_lanes(array) else None


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write `LANES` floats from `array[index]` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=8)
        return context.get_dummy_value()

    return (types.none(array, index, _LANES), generate) if _holds_lanes(array) else None
