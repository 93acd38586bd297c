"""loopy's targets for CUDA, OpenCL and C, with what they lack: maths functions that all three
have, CUDA's constant memory, and OpenMP.
"""

import re
from typing import Any

import cgen
import loopy as lp
import numpy as np
from constantdict import constantdict
from loopy.target.c import CASTBuilder, CompyteDTypeRegistryWrapper, FunctionDeclarationWrapper
from loopy.target.c.compyte.dtypes import DTypeRegistry
from loopy.target.cuda import CUDACASTBuilder
from loopy.target.opencl import OpenCLCASTBuilder
from loopy.types import NumpyType

from .printing import ToC, ToText
from .values import REAL_FUNCTIONS

FLOAT2, DOUBLE2 = (np.dtype([("x", part), ("y", part)]) for part in (np.float32, np.float64))
PAIRS: dict[Any, np.dtype] = {np.dtype(np.complex64): FLOAT2, np.dtype(np.complex128): DOUBLE2}
TYPE_NAMES: dict[str, Any] = {
    "bool": np.bool_,
    "unsigned char": np.uint8,
    "int": np.int32,
    "long": np.int64,
    "float": np.float32,
    "double": np.float64,
    "float2": FLOAT2,
    "double2": DOUBLE2,
}
GIVE_PAIRS = {"cis", "pair"}
FUNCTIONS = {*REAL_FUNCTIONS.values(), "fmin", "fmax", *GIVE_PAIRS}
# Python's division rounds down, and C's towards zero.
DIVISION = {
    "floor_div": "a / b - (a % b != 0 && (a < 0) != (b < 0))",
    "floor_mod": "a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0)",
}


def stored(dtype: np.dtype) -> np.dtype:
    """The type of a grid's elements in a kernel."""
    return np.dtype(np.uint8) if dtype == np.bool_ else PAIRS.get(dtype, dtype)


class _Maths(lp.ScalarCallable):
    def with_types(self, arg_id_to_dtype: Any, clbl_inf_ctx: Any) -> tuple[Any, Any]:
        types = {key: dtype for key, dtype in arg_id_to_dtype.items() if dtype is not None}
        if 0 in types:
            dtype = types[0].numpy_dtype
            pair = FLOAT2 if dtype == np.float32 else DOUBLE2
            types[-1] = NumpyType(pair if self.name in GIVE_PAIRS else dtype)
        typed = self.copy(name_in_target=self.name, arg_id_to_dtype=constantdict(types))
        return typed, clbl_inf_ctx

    def emit_call(self, expression_to_code_mapper: Any, expression: Any, target: Any) -> Any:
        single = self.arg_id_to_dtype[0].numpy_dtype == np.float32
        suffix = "f" if single and (target.suffixes or self.name in GIVE_PAIRS) else ""
        named = self.copy(name_in_target=self.name + suffix)
        return lp.ScalarCallable.emit_call(named, expression_to_code_mapper, expression, target)


class _Builder:
    """Every kernel of a step takes all of the step's arguments, so that one list serves them."""

    target: Any
    arg_to_cgen_declarator: Any

    @property
    def known_callables(self) -> dict[str, Any]:
        return {name: _Maths(name) for name in FUNCTIONS}

    def get_expression_to_c_expression_mapper(self, codegen_state: Any) -> ToC:
        return ToC(codegen_state)

    def get_c_expression_to_code_mapper(self) -> ToText:
        return ToText()

    def get_function_declaration(self, codegen_state: Any, *_: Any) -> tuple[list[Any], Any]:
        kernel = codegen_state.kernel
        written = kernel.get_written_variables()
        arguments = [
            self.arg_to_cgen_declarator(kernel, arg.name, is_written=arg.name in written).inline()
            for arg in kernel.args
            if not isinstance(arg, lp.ConstantArg) or self.target.passes_constants
        ]
        listed = ",".join(f"\n    {argument}" for argument in arguments)
        declaration = cgen.Value(self.target.qualifiers, f"{kernel.name}({listed})")
        return [], FunctionDeclarationWrapper(declaration)


class _Target:
    passes_constants = suffixes = True
    inline = "static inline"
    threads: tuple[int, ...] = (1, 1, 1)
    cis = "{t}2 cis{f}({t} x) {{ {t}2 z; sincos{f}(x, &z.y, &z.x); return z; }}"
    header = ""

    def get_dtype_registry(self) -> Any:
        registry = DTypeRegistry()
        for name, dtype in TYPE_NAMES.items():
            registry.get_or_register_dtype(name, dtype)
        return CompyteDTypeRegistryWrapper(registry)

    def is_vector_dtype(self, dtype: Any) -> bool:
        return False

    def helpers(self) -> dict[str, str]:
        helpers = {}
        for t, s in ("int", ""), ("long", "_long"):
            for name, result in DIVISION.items():
                helpers[name + s] = f"{t} {name}{s}({t} a, {t} b) {{ return {result}; }}"
        for t, f in ("float", "f"), ("double", ""):
            helpers[f"pair{f}"] = f"{t}2 pair{f}({t} x, {t} y) {{ {t}2 z = {{x, y}}; return z; }}"
            helpers[f"cis{f}"] = self.cis.format(t=t, f=f)
        return helpers

    def preamble(self, code: str) -> list[str]:
        """Only what the code uses."""
        used = [text for name, text in self.helpers().items() if re.search(rf"\b{name}\(", code)]
        return [*self.header.splitlines(), *(f"{self.inline} {text}" for text in used)]


class _CudaBuilder(_Builder, CUDACASTBuilder):
    pass


class Cuda(_Target, lp.CudaTarget):
    passes_constants = False
    inline = "__device__ inline"
    block_index = tuple(f"(int) blockIdx.{axis}" for axis in "xyz")
    thread_index = tuple(f"(int) threadIdx.{axis}" for axis in "xyz")

    @property
    def qualifiers(self) -> str:
        return f'extern "C" __global__ void __launch_bounds__({np.prod(self.threads)})'

    def get_device_ast_builder(self) -> Any:
        return _CudaBuilder(self)


class _OpenCLBuilder(_Builder, OpenCLCASTBuilder):
    pass


class OpenCL(_Target, lp.OpenCLTarget):
    suffixes = False
    cis = "{t}2 cis{f}({t} x) {{ {t} c, s = sincos(x, &c); return ({t}2)(c, s); }}"
    block_index = tuple(f"(int) get_group_id({axis})" for axis in range(3))
    thread_index = tuple(f"(int) get_local_id({axis})" for axis in range(3))

    @property
    def qualifiers(self) -> str:
        return f"__kernel void __attribute__((reqd_work_group_size{self.threads}))"

    def get_device_ast_builder(self) -> Any:
        return _OpenCLBuilder(self)


class _OpenMPBuilder(_Builder, CASTBuilder):
    def emit_sequential_loop(self, codegen_state: Any, iname: str, *rest: Any, **named: Any) -> Any:
        loop = super().emit_sequential_loop(codegen_state, iname, *rest, **named)
        if iname != self.target.parallel:
            return loop
        kernel, reductions = codegen_state.kernel, self.target.reductions
        used = kernel.get_written_variables() & set(kernel.temporary_variables)
        clauses = [f"reduction({operation}: {name})" for name, operation in reductions.items()]
        if private := sorted(used - set(reductions)):
            clauses.append(f"firstprivate({', '.join(private)})")
        return cgen.Collection([cgen.Pragma(" ".join(["omp parallel for", *clauses])), loop])


class OpenMP(_Target, lp.CTarget):
    qualifiers = "void"
    cis = "{t}2 cis{f}({t} x) {{ {t}2 z = {{cos{f}(x), sin{f}(x)}}; return z; }}"
    header = """#include <math.h>
#include <stdbool.h>
typedef struct { float x, y; } float2;
typedef struct { double x, y; } double2;"""
    parallel: str | None = None
    reductions: dict[str, str]

    def helpers(self) -> dict[str, str]:
        return super().helpers() | {
            name: f"long {name}(long a, long b) {{ return a {sign} b ? a : b; }}"
            for name, sign in (("min", "<"), ("max", ">"))
        }

    def get_device_ast_builder(self) -> Any:
        return _OpenMPBuilder(self)


TARGETS: dict[str, Any] = {"cuda": Cuda, "opencl": OpenCL, "c": OpenMP}
