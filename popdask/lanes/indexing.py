"""Tables inside kernels: `q[i, k]` is a vector, `q[i]` a smaller table, and `q.shape` omits lanes.

Indices do not wrap, and are checked only under NUMBA_BOUNDSCHECK=1.
"""

import operator
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import (
    NativeValue,
    lower_builtin,
    make_attribute_wrapper,
    models,
    register_model,
    typeof_impl,
    unbox,
)

from popdask.lanes.arrays import CACHE_LINE, WIDTH, LaneArray
from popdask.lanes.vector import VectorType, as_vector, intrinsic


class TableType(types.Type):
    def __init__(self, vector: VectorType, ndim: int) -> None:
        self.vector, self.ndim = vector, ndim
        super().__init__(f"Table{ndim}_{vector.dtype}")


@register_model(TableType)
class _TableModel(models.StructModel):
    def __init__(self, manager: Any, type_: TableType) -> None:
        data, shape = types.CPointer(type_.vector), types.UniTuple(types.intp, type_.ndim)
        super().__init__(manager, type_, [("data", data), ("shape", shape)])


make_attribute_wrapper(TableType, "shape", "shape")


@typeof_impl.register(LaneArray)
def _typeof(array: LaneArray, _: Any) -> TableType:
    if array.ndim < 2 or array.shape[-1] != WIDTH or not array.flags.c_contiguous:
        raise TypeError(f"a table must be C-ordered and end in the lanes, not {array.shape}")
    return TableType(VectorType(numba.from_dtype(array.dtype)), array.ndim - 1)


def _make(context: Any, builder: Any, type_: TableType, data: Any, shape: Any) -> Any:
    made = cgutils.create_struct_proxy(type_)(context, builder)
    made.data = builder.bitcast(data, type_.vector.llvm.as_pointer())
    made.shape = cgutils.pack_array(builder, shape)
    return made._getvalue()


@unbox(TableType)
def _unbox(type_: TableType, obj: Any, c: Any) -> NativeValue:
    plain = types.Array(type_.vector.dtype, type_.ndim + 1, "C")
    native = c.unbox(plain, obj)
    array = c.context.make_array(plain)(c.context, c.builder, native.value)
    shape = cgutils.unpack_tuple(c.builder, array.shape)[:-1]
    return NativeValue(_make(c.context, c.builder, type_, array.data, shape), native.is_error)


def _index_types(index: Any) -> tuple[Any, ...]:
    return getattr(index, "types", (index,))


def _align_stack(function: ir.Function) -> None:
    """Otherwise vectors that are spilled from registers straddle cache lines."""
    function.attributes.alignstack = CACHE_LINE
    function.attributes.add("nounwind")  # llvmlite writes the alignment only beside another


def _locate(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, list[Any]]:
    """The address that an index points at, and the shape of what is there."""
    _align_stack(builder.function)
    table_type, index_type = signature.args[:2]
    table = cgutils.create_struct_proxy(table_type)(context, builder, value=values[0])
    many = isinstance(index_type, types.BaseTuple)
    indices = cgutils.unpack_tuple(builder, values[1]) if many else [values[1]]
    shape = cgutils.unpack_tuple(builder, table.shape)
    offset = cgutils.intp_t(0)
    for axis, size in enumerate(shape):
        offset = builder.mul(offset, size)
        if axis < len(indices):
            index = context.cast(builder, indices[axis], _index_types(index_type)[axis], types.intp)
            if context.enable_boundscheck:
                with builder.if_then(builder.icmp_unsigned(">=", index, size)):
                    context.call_conv.return_user_exc(builder, IndexError, ("outside a table",))
            offset = builder.add(offset, index)
    return builder.gep(table.data, [offset]), shape[len(indices) :]


@infer_global(operator.getitem)
class _Get(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        table, index = args
        if not isinstance(table, TableType):
            return None
        left = table.ndim - len(_index_types(index))
        return (TableType(table.vector, left) if left else table.vector)(table, index)


@infer_global(operator.setitem)
class _Set(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        if isinstance(args[0], TableType) and args[0].ndim == len(_index_types(args[1])):
            return types.none(*args)
        return None


@infer_global(len)
class _Length(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        return types.intp(*args) if isinstance(args[0], TableType) else None


@lower_builtin(operator.getitem, TableType, types.Any)
def _get(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address, shape = _locate(context, builder, signature, values)
    if shape:
        return _make(context, builder, signature.return_type, address, shape)
    return builder.load(address, align=2)


@lower_builtin(operator.setitem, TableType, types.Any, types.Any)
def _set(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    table, _, given = signature.args
    value = as_vector(context, builder, values[2], given, table.vector)
    builder.store(value, _locate(context, builder, signature, values)[0], align=2)
    return context.get_dummy_value()


@lower_builtin(len, TableType)
def _length(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.extract_value(values[0], (1, 0))


@intrinsic(prefer_literal=True)
def registers(_: Any, size: Any, like: Any) -> Any:
    """`size` unset vectors of the type of `like`, which stay in registers if loops unroll."""
    if not isinstance(size, types.IntegerLiteral):
        return None
    type_ = TableType(like, 1)

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        space = cgutils.alloca_once(builder, ir.ArrayType(like.llvm, size.literal_value))
        return _make(context, builder, type_, space, [cgutils.intp_t(size.literal_value)])

    return type_(size, like), emit


@intrinsic
def one_lane(_: Any, table: Any) -> Any:
    """A pointer to a table's scalars: lane j of its n-th vector is at `n * WIDTH + j`."""
    pointer = types.CPointer(table.vector.dtype)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data = builder.extract_value(values[0], 0)
        return builder.bitcast(data, context.get_value_type(pointer))

    return pointer(table), emit


@intrinsic
def flat_from(_: Any, table: Any, row: Any) -> Any:
    """A table of rows and columns as one run of vectors, from `row` on.

    A kernel that knows the number of columns as a constant can then do its own, cheaper, indexing.
    """
    type_ = TableType(table.vector, 1)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        rows, columns = cgutils.unpack_tuple(builder, builder.extract_value(values[0], 1))
        data = builder.gep(builder.extract_value(values[0], 0), [builder.mul(values[1], columns)])
        size = builder.mul(builder.sub(rows, values[1]), columns)
        return _make(context, builder, type_, data, [size])

    return type_(table, types.intp), emit
