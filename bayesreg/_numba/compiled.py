"""Numba compilation, with a disk cache that follows changes to the code that a kernel calls."""

import contextlib
import functools
import hashlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import cgutils, codegen, compiler, config, event
from numba.extending import intrinsic, overload, register_jitable

from bayesreg._numba.cache import DiskCache

# All that compiled code can draw on.
_SOURCES = ("_numba/*.py", "priors/*.py", "families/*.py", "sampling/gibbs/**/*.py")
_OPTIONS = {
    "_nrt": False,  # no reference counting
    "error_model": "numpy",
    # Sums may be reordered and fused so that loops vectorise; infinities and NaN keep their meaning.
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
}
# Numba's own functions are compiled afresh for each set of options, so these match those of `compiled`.
_ENTRY_OPTIONS = {**_OPTIONS, "nogil": True, "forceinline": True}
_lock = threading.Lock()
_numba_types: dict[Any, tuple[Any, ...]] = {}  # by `_outline`

GENERATOR = numba.types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")
VECTOR = numba.float64[::1]


class _Unfinished(codegen.JITCodeLibrary):
    """A function that waits to be linked into an entry point, and is optimised and assembled only there.

    Numba would do both at every level of calls, which doubles the time that a kernel takes to compile.
    """

    def _optimize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # the copy for its callers, which Numba keeps
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # LLVM makes no machine code for these


class _ForLinking(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Unfinished(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


def compiled[F: Callable[..., Any]](function: F) -> F:
    """Let compiled code call this function, which must not allocate. Python reaches it through `bind`.

    Callers inline it, since passing a tuple of arrays can cost more than a small function's work. It gets no
    entry from Python of its own, which would take longer to compile than the function does.
    """
    return register_jitable(forceinline=True, pipeline_class=_ForLinking, **_OPTIONS)(function)


def outlined[F: Callable[..., Any]](function: F) -> F:
    """As `compiled`, but its callers share one copy: for a long function that is called from many places."""
    return register_jitable(forceinline=False, pipeline_class=_ForLinking, **_OPTIONS)(function)


@intrinsic
def widen_vectors(context: Any, array: Any) -> Any:
    """In an `outlined` function: use 512-bit vectors where the processor has them, unless it reads singles.

    LLVM prefers 256 bits. Passes over singles are bound by memory, and gain nothing.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if array.dtype != numba.float32:  # llvmlite's own `add` takes only the attributes that it knows
            set.update(builder.function.attributes, ["noinline", '"prefer-vector-width"="512"'])
        return context.get_dummy_value()

    return numba.void(array), generate


def dispatched(function: Callable[..., Any]) -> Any:
    """As `outlined`, with a `register(kind)` for variants whose first argument is that named tuple."""
    variants: dict[type | None, Callable[..., Any]] = {}

    def choose(first: Any, *others: Any) -> Callable[..., Any]:
        return variants.get(getattr(first, "instance_class", None), function)

    overload(function, {"forceinline": False, "pipeline_class": _ForLinking, **_OPTIONS}, strict=False)(
        choose
    )
    function.register = lambda kind: lambda variant: variants.setdefault(kind, variant)  # type: ignore[attr-defined]
    return function


def inlined(function: Callable[..., Any]) -> Any:
    """For a function that takes another as an argument. Inlining before typing keeps callers cacheable."""
    with _jit_enabled():
        return numba.njit(function, inline="always", **_OPTIONS)


def bind(function: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
    """The machine code for arguments of exactly these types, which spares each call from working them out."""
    if (outline := _outline(arguments)) not in _numba_types:
        _numba_types[outline] = tuple(map(numba.typeof, arguments))
    return functools.partial(_uninterrupted, _load(function, _numba_types[outline]).entry_point)


def address_of(function: Callable[..., Any], signature: Any) -> int:
    """Where a function's machine code is. One cached kernel can call any function by its address."""
    result = _load(function, signature.args, signature.return_type)
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


def caller_of(signature: Any) -> Any:
    """For compiled code: `call(address, arguments)` runs a function of this signature on a tuple."""

    def generate(context: Any, builder: Any, given: Any, values: Any) -> Any:
        arguments = cgutils.unpack_tuple(builder, values[1])
        convention, result = context.call_conv, signature.return_type
        prototype = convention.get_function_type(result, signature.args)
        function = builder.inttoptr(values[0], prototype.as_pointer())
        return convention.call_function(builder, function, result, signature.args, arguments)[1]

    typed = signature.return_type(numba.intp, numba.types.Tuple(signature.args))
    return intrinsic(lambda context, address, arguments: (typed, generate))


def _outline(value: Any) -> Any:
    """All that decides a value's Numba type. Asking Numba takes a millisecond for a chain's arrays."""
    if isinstance(value, np.ndarray):
        flags = value.flags
        return value.dtype, value.ndim, flags.c_contiguous, flags.f_contiguous, flags.writeable, flags.aligned
    return (type(value), *map(_outline, value)) if isinstance(value, tuple) else type(value)


def _uninterrupted(function: Callable[..., Any], *arguments: Any) -> Any:
    """Hold Ctrl-C until the end. Numba runs Python to pass a generator, and crashes if that raises."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or not callable(handler := signal.getsignal(signal.SIGINT)):
        return function(*arguments)
    held: list[Any] = []
    signal.signal(signal.SIGINT, lambda *received: held.append(received))
    try:
        return function(*arguments)
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            handler(*held[0])


def _load(function: Callable[..., Any], arguments: tuple[Any, ...], result: Any = None) -> Any:
    """From memory, from the disk, or else by compiling, which is announced."""
    with _lock, _jit_enabled():
        dispatcher = _dispatcher(function)
        if arguments not in dispatcher.overloads:
            with event.install_listener("numba:compile", _announcer):
                dispatcher.compile(arguments if result is None else result(*arguments))
        return dispatcher.overloads[arguments]


@functools.cache
def _dispatcher(function: Any) -> Any:
    dispatcher = numba.njit(function, **_ENTRY_OPTIONS)
    dispatcher._cache = DiskCache(function, _digest())
    return dispatcher


@contextlib.contextmanager
def _jit_enabled() -> Iterator[None]:
    """NUMBA_DISABLE_JIT is for running code as Python, which kernels cannot be: they call by address."""
    given, config.DISABLE_JIT = config.DISABLE_JIT, False
    try:
        yield
    finally:
        config.DISABLE_JIT = given


@functools.cache
def _digest() -> str:
    package = Path(__file__).parents[1]
    files = sorted(file for pattern in _SOURCES for file in package.glob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


class _Announcer(event.Listener):
    announced = False

    def on_start(self, _: Any) -> None:
        if not self.announced:
            self.announced = True
            print(
                "bayesreg: compiling the sampler, once for this installation...", file=sys.stderr, flush=True
            )

    def on_end(self, _: Any) -> None:
        pass


_announcer = _Announcer()
