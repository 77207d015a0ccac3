"""Passing a large named tuple to kernels by its address.

numba passes a tuple by value. One of a dozen arrays is over a hundred machine words, which it spells out at every
call and assignment, and that takes most of the time of compiling such a kernel. This module uses numba's extension
interface to keep the tuple in one place for the length of a call from Python.
"""

from typing import Any, TypeVar, cast

from llvmlite import ir
from numba import typeof, types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

Fields = TypeVar("Fields", bound=tuple[Any, ...])
TupleClass = TypeVar("TupleClass", bound=type[tuple[Any, ...]])


def by_reference(named_tuple: TupleClass) -> TupleClass:
    """Mark a named tuple that only Python builds. Kernels read its fields by name, and never unpack or return it."""

    def numba_type(value: tuple[Any, ...], context: Any) -> Reference:
        return Reference(types.BaseTuple.from_types([typeof_impl(field, context) for field in value], named_tuple))

    typeof_impl.register(named_tuple, numba_type)
    return named_tuple


def typed_once(named_tuple: Fields) -> Fields:
    """A stand-in for a large named tuple that is passed to kernels again and again. It has the same fields.

    At each call numba works out a named tuple's type from all of its fields, which can take longer than the kernel.
    """
    return cast(Fields, _Typed(named_tuple))


class _Typed(tuple[Any, ...]):
    """numba takes it for no named tuple, and so reads its type from `_numba_type_`."""

    def __init__(self, named_tuple: Any) -> None:
        vars(self).update(named_tuple._asdict())
        self._named_tuple = named_tuple
        self._numba_type_ = typeof(named_tuple)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Typed, (self._named_tuple,)


typeof_impl.register(_Typed, lambda value, context: value._numba_type_)


class Reference(types.Type):  # type: ignore[misc]
    """numba's type for the address of a named tuple of type `target`."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Reference({target})")

    @property
    def key(self) -> Any:
        return self.target

    def field_type(self, name: str) -> Any:
        """A named tuple within this one is passed by its address too."""
        field = self.target[self.target.fields.index(name)]
        return Reference(field) if isinstance(field, types.BaseNamedTuple) else field


register_model(Reference)(models.OpaqueModel)


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        return reference.field_type(name) if name in reference.target.fields else None


@unbox(Reference)  # type: ignore[untyped-decorator]
def _from_python(reference: Reference, value: Any, call: Any) -> Any:
    """Put the tuple on the stack of the kernel's entry from Python, and release its arrays after the call."""
    native = call.unbox(reference.target, value)
    address = cgutils.alloca_once_value(call.builder, native.value)

    def release() -> None:
        if call.context.enable_nrt:
            call.context.nrt.decref(call.builder, reference.target, native.value)
        if native.cleanup is not None:
            native.cleanup()

    return NativeValue(call.builder.bitcast(address, cgutils.voidptr_t), native.is_error, release)


@lower_getattr_generic(Reference)  # type: ignore[untyped-decorator]
def _read_field(context: Any, builder: Any, reference: Reference, address: Any, name: str) -> Any:
    whole = builder.bitcast(address, context.get_value_type(reference.target).as_pointer())
    field = cgutils.gep_inbounds(builder, whole, 0, reference.target.fields.index(name))
    field_type = reference.field_type(name)
    if isinstance(field_type, Reference):
        return builder.bitcast(field, cgutils.voidptr_t)
    return impl_ret_borrowed(context, builder, field_type, _load_constant(builder, field))


def _load_constant(builder: Any, address: Any) -> Any:
    """Load word by word, each marked as unchanging, so that LLVM may move the loads out of loops."""
    layout = address.type.pointee
    if not isinstance(layout, ir.Aggregate):
        word = builder.load(address)
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
        return word
    value = layout(ir.Undefined)
    for position in range(len(layout.elements)):
        member = _load_constant(builder, cgutils.gep_inbounds(builder, address, 0, position))
        value = builder.insert_value(value, member, position)
    return value
