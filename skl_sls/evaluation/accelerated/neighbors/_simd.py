"""Vectors of sixteen float32 values, or *lanes*, that the processor works on at once.

numba vectorises long, plain loops by itself, but neither running minima nor comparisons that end
in a bit mask. These are LLVM's generic vector instructions, so they compile for any processor.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, njit, types
from numba.extending import models, register_model

# Only kernels call these helpers, so they can do without numba's reference counting of arrays,
# which would take longer than their work.
_PART: dict[str, Any] = {
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
}
#: Compile a part of a kernel that allocates nothing; a small one is copied into its callers.
part: Any = njit(**_PART)
small_part: Any = njit(**_PART, forceinline=True)

# Callers do not pass the typing context that the declarations start with.
intrinsic: Callable[..., Callable[..., Any]] = extending.intrinsic

WIDTH = 16
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="skl_sls.lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = _LanesType()


def _operation(signature: Any, build: Callable[..., Any]) -> Any:
    """Return the typed form of ``build(builder, *arguments)`` that `intrinsic` asks for."""
    return signature, lambda context, builder, _, arguments: build(builder, *arguments)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _VECTOR.as_pointer())


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """Read a contiguous float32 array from ``start`` on, unchecked."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _LANES(array, types.intp), build


@intrinsic
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write to a contiguous float32 array from ``start`` on, unchecked."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _LANES), build


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """Put one value in every lane."""

    def build(builder: Any, value: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _INTEGERS(None))

    return _operation(_LANES(types.float32), build)


@intrinsic
def add(typing: Any, a: Any, b: Any) -> Any:
    """Return ``a + b``."""
    return _operation(_LANES(_LANES, _LANES), lambda builder, a, b: builder.fadd(a, b))


@intrinsic
def subtract(typing: Any, a: Any, b: Any) -> Any:
    """Return ``a - b``."""
    return _operation(_LANES(_LANES, _LANES), lambda builder, a, b: builder.fsub(a, b))


@intrinsic
def multiply(typing: Any, a: Any, b: Any) -> Any:
    """Return ``a * b``."""
    return _operation(_LANES(_LANES, _LANES), lambda builder, a, b: builder.fmul(a, b))


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """Return ``a * b + c``, rounded once or twice."""

    def build(builder: Any, a: Any, b: Any, c: Any) -> Any:
        return builder.fadd(builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])

    return _operation(_LANES(_LANES, _LANES, _LANES), build)


@intrinsic
def if_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Return ``then`` in the lanes where ``a < b``, and ``otherwise`` in the rest."""

    def build(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _operation(_LANES(_LANES, _LANES, _LANES, _LANES), build)


def _by_bits(comparison: str) -> Any:
    # Non-negative floats sort like their bits, and processors have more units for integers.
    def build(builder: Any, a: Any, b: Any) -> Any:
        a, b = builder.bitcast(a, _INTEGERS), builder.bitcast(b, _INTEGERS)
        return builder.bitcast(builder.select(builder.icmp_signed(comparison, a, b), a, b), _VECTOR)

    return _operation(_LANES(_LANES, _LANES), build)


@intrinsic
def minimum(typing: Any, a: Any, b: Any) -> Any:
    """Return the smaller in each lane; of two negative values, either."""
    return _by_bits("<")


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    """Return the larger in each lane; of two negative values, either."""
    return _by_bits(">")


@intrinsic
def at_most(typing: Any, a: Any, b: Any) -> Any:
    """Return an integer with one bit for each lane, set where ``a <= b``."""

    def build(builder: Any, a: Any, b: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", a, b), ir.IntType(WIDTH))
        return builder.zext(bits, ir.IntType(64))

    return _operation(types.int64(_LANES, _LANES), build)


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """Return the position of the lowest set bit."""
    return _operation(
        types.int64(types.int64), lambda builder, bits: builder.cttz(bits, ir.IntType(1)(0))
    )
