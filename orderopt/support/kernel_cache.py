"""Compiled kernels on disk, in place of numba's own cache.

Numba's does not notice an edit to a callee or a constant in another file, fails at import where no folder can be
written, crashes on a damaged file, and shares an index that two processes can overwrite. Here each kernel and
signature has a file of its own, which is used only if its seal fits both the present code and its own content.
"""

import hashlib
import inspect
import io
import logging
import os
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType

import llvmlite
import llvmlite.binding as llvm
import numba
import numpy as np
import platformdirs
from numba.core import serialize, types
from numba.core.base import BaseContext
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.dispatcher import Dispatcher

_PACKAGE = Path(__file__).parents[1]
_SEAL_BYTES = hashlib.sha256().digest_size
_USUAL_OPTIMISATION = 3
"""Code from another NUMBA_OPT is kept apart, or it would slow every later run."""
_log = logging.getLogger(__name__)
_watchers: list[Callable[[], None]] = []

Signature = tuple[types.Type, ...]


def cache_folders() -> list[Path]:
    """All are read, so that a cache in a read-only image serves. The first that can be written takes new files."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "orderopt")]
    return [_PACKAGE / "__pycache__" / "kernels", platformdirs.user_cache_path("orderopt") / "kernels"]


def writable_cache_folder() -> Path | None:
    for folder in cache_folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None


@contextmanager
def watching_misses(watcher: Callable[[], None]) -> Iterator[None]:
    """Call `watcher` whenever a kernel is not in the cache, and so is about to be compiled."""
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)


class KernelCache(NullCache):
    """The two methods that a numba dispatcher calls."""

    def __init__(self, kernel: Dispatcher) -> None:
        self._kernel = kernel

    def load_overload(self, sig: Signature, target_context: BaseContext) -> CompileResult | None:
        for folder in cache_folders():
            with suppress(OSError):
                content = (folder / self._file_name(sig, target_context)).read_bytes()
                seal, code = content[:_SEAL_BYTES], content[_SEAL_BYTES:]
                if seal == self._seal(code):
                    return _rebuilt(code, target_context)
        for watcher in _watchers:
            watcher()
        return None

    def save_overload(self, sig: Signature, cres: CompileResult) -> None:
        if cres.library.has_dynamic_globals:
            # It holds addresses of this process: under NUMBA_OPT=0, or if it reads a large global array.
            return
        folder, code = writable_cache_folder(), _serialised(cres)
        if folder is None:
            _warn_of_unwritable_cache()
            return
        partial = folder / f".{uuid.uuid4().hex}.partial"
        try:
            partial.write_bytes(self._seal(code) + code)
            partial.replace(folder / self._file_name(sig, cres.target_context))
        except OSError:
            _warn_of_unwritable_cache()
        finally:
            with suppress(OSError):
                partial.unlink()

    def _file_name(self, sig: Signature, context: BaseContext) -> str:
        """It holds the processor's model, so that the unlike nodes of a cluster can share a folder."""
        function = self._kernel.py_func
        machine: tuple = context.codegen().magic_tuple(), sys.version, numba.__version__, llvmlite.__version__
        if numba.config.OPT != _USUAL_OPTIMISATION:
            machine += (int(numba.config.OPT),)
        digest = hashlib.sha256(repr((machine, [_describe_type(kind) for kind in sig])).encode()).hexdigest()
        return f"{function.__module__}.{function.__name__}-{digest[:16]}.nbc"

    def _seal(self, code: bytes) -> bytes:
        return hashlib.sha256(_fingerprint(self._kernel).encode() + code).digest()


def _serialised(compiled: CompileResult) -> bytes:
    """A pickle, and after it the names of the symbols that the code takes from outside."""
    module = compiled.library._final_module
    names = [each.name for each in (*module.functions, *module.global_variables) if each.is_declaration]
    outside = [name for name in names if not name.startswith("llvm.")]
    return serialize.dumps(compiled._reduce()) + "\n".join(outside).encode()


def _rebuilt(code: bytes, context: BaseContext) -> CompileResult:
    stream = io.BytesIO(code)
    parts, outside = pickle.load(stream), stream.read().decode().splitlines()
    # A refresh imports the whole of numba's compiler. Finished code needs that only for a symbol that it registers.
    if not all(map(llvm.address_of_symbol, outside)):
        context.refresh()
    return CompileResult._rebuild(context, *parts)


@cache
def _warn_of_unwritable_cache() -> None:
    """Once a process."""
    _log.warning(
        "note: compiled code cannot be saved in %s, so every run compiles; set NUMBA_CACHE_DIR to a writable folder",
        " or ".join(map(str, cache_folders())),
    )


def _describe_type(kind: types.Type) -> str:
    """Numba's own name for a named tuple leaves out its module and its fields."""
    if isinstance(kind, types.BaseNamedTuple):
        return repr((kind.instance_class, kind.fields, [_describe_type(member) for member in kind]))
    return str(kind)


@cache
def _fingerprint(compiled: Dispatcher) -> str:
    """Of a compiled function and all that it reaches. An edit to a comment, or to other code, leaves it as it is."""
    function = compiled.py_func
    options = {
        name: sorted(value) if isinstance(value, set) else value for name, value in compiled.targetoptions.items()
    }
    parts = [repr(sorted(options.items())), repr(function.__defaults__), *_describe_code(function.__code__, function)]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def _describe_code(code: CodeType, function: Callable[..., object]) -> Iterator[str]:
    yield repr((code.co_code, code.co_names))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _describe_code(constant, function)
        elif constant is None or constant != function.__doc__:
            yield repr(constant)
    used = [function.__globals__[name] for name in code.co_names if name in function.__globals__]
    for value in used:
        if not isinstance(value, ModuleType):
            yield _describe_value(value)
        elif value.__name__.partition(".")[0] == function.__module__.partition(".")[0]:
            yield from (_describe_value(vars(value)[name]) for name in code.co_names if name in vars(value))


def _describe_value(value: object) -> str:
    if isinstance(value, Dispatcher):
        return _fingerprint(value)
    if isinstance(value, np.ndarray):
        return repr((value.dtype, value.shape, value.tobytes()))
    if isinstance(value, type):
        return repr((value, getattr(value, "_fields", None), getattr(value, "__members__", None)))
    if isinstance(value, ModuleType):
        return value.__name__
    if callable(value):
        # An intrinsic or an overload, whose code is spread over its module.
        return _digest_of_module(value.__module__)
    return repr(value)


@cache
def _digest_of_module(name: str) -> str:
    is_ours = name.partition(".")[0] == __name__.partition(".")[0]
    return hashlib.sha256(inspect.getsource(sys.modules[name]).encode()).hexdigest() if is_ours else name
