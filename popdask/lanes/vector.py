"""The 16-lane vector as a numba type: its operators, conversions and tables.

LLVM's vector types are portable: one register with AVX-512, two with AVX2, four with NEON. Only
exactly rounded IEEE operations are emitted, and a multiply is fused with an add only by `fma`, so
every processor computes the same bits.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from popdask.lanes.arrays import WIDTH

_ELEMENTS = {
    types.float32: ir.FloatType(),
    types.float64: ir.DoubleType(),
    types.int32: ir.IntType(32),
    types.uint16: ir.IntType(16),
    types.boolean: ir.IntType(1),
}
_INT32 = ir.IntType(32)
# numba's own annotation counts the typing context among the arguments that a caller gives.
intrinsic: Any = extending.intrinsic


class VectorType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector_{dtype}")

    @property
    def llvm(self) -> ir.VectorType:
        return ir.VectorType(_ELEMENTS[self.dtype], WIDTH)

    @property
    def is_real(self) -> bool:
        return isinstance(self.dtype, types.Float)


FLOATS, DOUBLES, INTS, SHORTS, MASK = map(VectorType, _ELEMENTS)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, type_: VectorType) -> None:
        super().__init__(manager, type_, type_.llvm)


def as_vector(context: Any, builder: Any, value: Any, given: Any, wanted: VectorType) -> Any:
    """Emit a conversion to `wanted`. A scalar is put in every lane; a mask becomes 0 or 1."""
    if not isinstance(given, VectorType):
        scalar = context.cast(builder, value, given, wanted.dtype)
        first = builder.insert_element(wanted.llvm(ir.Undefined), scalar, _INT32(0))
        return builder.shuffle_vector(first, first, INTS.llvm(None))
    if given == wanted:
        return value
    if given.is_real and wanted.is_real:
        convert = builder.fpext if wanted == DOUBLES else builder.fptrunc
    elif given.is_real:
        convert = builder.fptosi
    elif wanted.is_real:
        convert = builder.sitofp if given == INTS else builder.uitofp
    else:
        convert = builder.trunc if given == INTS else builder.zext
    return convert(value, wanted.llvm)


def _common(operands: Any) -> VectorType | None:
    """The widest vector type among the operands, which the others are converted to."""
    if all(isinstance(operand, VectorType | types.Number) for operand in operands):
        return next((t for t in (DOUBLES, FLOATS, INTS, SHORTS, MASK) if t in operands), None)
    return None


def _define(function: Any, emit: Callable[..., Any], arity: int, result: Any = None) -> None:
    """Teach numba `function` on vectors. `emit` gets the builder, the type and the operands."""

    class Template(AbstractTemplate):
        key = function

        def generic(self, operands: Any, _: Any) -> Any:
            type_ = _common(operands)
            return type_ and (result or type_)(*operands)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        type_ = _common(signature.args)
        assert type_
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, type_, *(as_vector(context, builder, *p, type_) for p in pairs))

    infer_global(function, types.Function(Template))
    for pattern in range(1, 2**arity):
        kinds = (VectorType if pattern >> i & 1 else types.Number for i in range(arity))
        lower_builtin(function, *kinds)(lower)


def _instruction(on_reals: str, on_integers: str) -> Callable[..., Any]:
    return lambda b, type_, *xs: getattr(b, on_reals if type_.is_real else on_integers)(*xs)


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda b, type_, x, y: (b.fcmp_ordered if type_.is_real else b.icmp_signed)(symbol, x, y)


def _selection(symbol: str) -> Callable[..., Any]:
    return lambda b, type_, x, y: b.select(_comparison(symbol)(b, type_, x, y), x, y)


def _call(builder: Any, name: str, *operands: Any) -> Any:
    type_ = ir.FunctionType(FLOATS.llvm, [FLOATS.llvm] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, type_, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, operands)


for _name, _on_reals, _on_integers in (
    ("add", "fadd", "add"),
    ("sub", "fsub", "sub"),
    ("mul", "fmul", "mul"),
    ("truediv", "fdiv", ""),
    ("and", "", "and_"),
    ("or", "", "or_"),
    ("xor", "", "xor"),
    ("lshift", "", "shl"),
    ("rshift", "", "ashr"),
):
    for _spelling in (f"__{_name}__", f"__i{_name}__"):
        _define(getattr(operator, _spelling), _instruction(_on_reals, _on_integers), 2)
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(getattr(operator, _name), _comparison(_symbol), 2, MASK)
_define(operator.neg, _instruction("fneg", "neg"), 1)
_define(operator.invert, _instruction("", "not_"), 1)


def _function(emit: Callable[..., Any], arity: int, result: Any = None) -> Callable[..., Any]:
    def only_in_kernels(*operands: Any) -> Any:
        raise TypeError("vector functions run only inside kernels")

    _define(only_in_kernels, emit, arity, result)
    return only_in_kernels


def _mask_word(builder: Any, _: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), _INT32)


maximum = _function(_selection(">"), 2)
"""The larger of x and y; y if either is NaN."""
minimum = _function(_selection("<"), 2)
"""The smaller of x and y; y if either is NaN."""
fma = _function(lambda b, _, *xs: _call(b, "fma", *xs), 3)
"""x * y + z, rounded once."""
sqrt = _function(lambda b, _, x: _call(b, "sqrt", x), 1)
absolute = _function(lambda b, _, x: _call(b, "fabs", x), 1)
shift_right = _function(_instruction("", "lshr"), 2)
"""A shift that fills with zeros, where `>>` copies the sign."""
to_bits = _function(lambda b, _, x: b.bitcast(x, INTS.llvm), 1, INTS)
from_bits = _function(lambda b, _, x: b.bitcast(x, FLOATS.llvm), 1, FLOATS)
lanes_set = _function(_mask_word, 1, types.int32)
"""A mask as a number, with bit j for lane j; so it is true if any lane is."""


def _conversion(wanted: VectorType) -> Any:
    def convert(_: Any, x: Any) -> Any:
        return wanted(x), lambda context, b, _, values: as_vector(context, b, values[0], x, wanted)

    return intrinsic(convert)


floats, doubles, ints = _conversion(FLOATS), _conversion(DOUBLES), _conversion(INTS)


@intrinsic
def where(_: Any, mask: Any, x: Any, y: Any) -> Any:
    """x in the lanes where the mask holds and y elsewhere. Two scalars give floats."""
    type_ = _common((x, y)) or FLOATS

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = as_vector(context, builder, values[1], x, type_)
        return builder.select(values[0], first, as_vector(context, builder, values[2], y, type_))

    return type_(mask, x, y), emit


def _packs_out_of_order(context: Any) -> bool:
    """AVX2 narrows a mask with the middle quarters swapped, and is slow to swap them back."""
    features = context.codegen().magic_tuple()[2].split(",")
    return "+avx2" in features and "+avx512bw" not in features


@intrinsic
def to_tally(_: Any, mask: Any) -> Any:
    """A mask as 16-bit ones and zeros, in whatever order of lanes is cheapest."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if not _packs_out_of_order(context):
            return builder.zext(values[0], SHORTS.llvm)
        wide, half = builder.sext(values[0], INTS.llvm), ir.VectorType(_INT32, WIDTH // 2)
        halves = [builder.shuffle_vector(wide, wide, half([*range(n, n + 8)])) for n in (0, 8)]
        type_ = ir.FunctionType(SHORTS.llvm, [half, half])
        pack = cgutils.get_or_insert_function(builder.module, type_, "llvm.x86.avx2.packssdw")
        return builder.neg(builder.call(pack, halves))

    return SHORTS(mask), emit


@intrinsic
def from_tally(_: Any, tally: Any) -> Any:
    """A sum of `to_tally` values as floats, with its lanes back in order."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        quarters = (0, 2, 1, 3) if _packs_out_of_order(context) else range(4)
        order = INTS.llvm([4 * quarter + lane for quarter in quarters for lane in range(4)])
        ordered = builder.shuffle_vector(values[0], values[0], order)
        return as_vector(context, builder, ordered, tally, FLOATS)

    return FLOATS(tally), emit


@intrinsic
def polynomial(_: Any, x: Any, coefficients: Any) -> Any:
    """The polynomial with these coefficients, lowest power first.

    Even and odd powers are summed apart, which halves the chain of dependent operations.
    """

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        terms = [
            as_vector(context, builder, value, coefficients.dtype, FLOATS)
            for value in cgutils.unpack_tuple(builder, values[1])
        ]
        square = builder.fmul(values[0], values[0])
        for power in reversed(range(len(terms) - 2)):
            terms[power] = _call(builder, "fma", terms[power + 2], square, terms[power])
        return _call(builder, "fma", terms[1], values[0], terms[0])

    return FLOATS(x, coefficients), emit


@intrinsic
def lowest_lane(_: Any, word: Any) -> Any:
    """The first lane that is set in a nonzero word from `lanes_set`."""
    return word(word), lambda _, builder, __, values: builder.cttz(values[0], ir.IntType(1)(1))
