"""Start the variants that may run a task, and pass over those that fail."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from sarbench.application import in_process
from sarbench.application.engine import Engine, WorkerEngine
from sarbench.application.variant_choice import (
    fastest_first,
    in_process_variants,
    require_right_answer,
)
from sarbench.base.errors import UserError
from sarbench.frameworks.availability import remedy
from sarbench.frameworks.discovery import variants_on
from sarbench.frameworks.framework import Variant
from sarbench.frameworks.in_process_build import build_in_process, in_process_header
from sarbench.frameworks.nvcc import choose_nvcc, likeliest_untested
from sarbench.frameworks.toolchain import BuildError
from sarbench.problem.definition import Problem
from sarbench.problem.task import Task
from sarbench.records.status import Failure
from sarbench.runner.environment import Workspace
from sarbench.study.context import Context

TIMEOUT = 24 * 3600  # s: the user's case may be of any size
STEPS = "apply/steps.hpp"  # in a workload's folder

T = TypeVar("T")


def refusal(variant: Variant, failure: Failure) -> UserError:
    return UserError(f"{variant.label}: {failure.status}: {failure.reason}")


@dataclass
class Chooser:
    """It keeps a variant that runs in this process, so that later tasks need no search."""

    context: Context
    problem: Problem
    label: str | None
    kept: in_process.InProcess | None = None

    def _variants(self, task: Task) -> Iterator[Variant]:
        if self.kept:
            return iter([self.kept.variant])
        if self.label:
            return iter(self.context.variants(self.label))
        work = self.problem.cost(task.shapes, **task.parameters).work
        return fastest_first(self.context, self.problem.name, work)

    def _build(
        self, variant: Variant, task: Task, warn: Callable[[str], None], compiler: str | None = None
    ) -> Path:
        name = self.problem.name
        return build_in_process(
            variant,
            self.context.machine.devices[variant.device].architecture,
            Workspace.of_user().libraries,
            [step.problem for step in self.problem.steps(task.shapes, task.parameters)],
            self.context.catalogue.folder_of(self.problem).glob(STEPS),
            lambda: warn(f"Compiling {variant.label} for {name}. Later runs will not need to."),
            compiler,
        )

    def _build_while_nvcc_is_tested(self, task: Task, warn: Callable[[str], None]) -> None:
        """On a new machine the test takes seconds, and the likeliest variant need not wait for it.

        This only fills the cache. Any failure comes again in its place, and is reported there.
        """
        context = self.context
        if context.wanted not in (None, "cuda") or "cuda" not in context.machine.devices:
            return
        variants = in_process_variants(variants_on(context.frameworks, "cuda"))
        if variants and variants[0].source.suffix == ".cu" and (compiler := likeliest_untested()):
            with ThreadPoolExecutor(1) as tester, suppress(BuildError, OSError):
                tester.submit(choose_nvcc)
                self._build(variants[0], task, warn, compiler)

    def _start(self, variant: Variant, task: Task, warn: Callable[[str], None]) -> Engine:
        if not in_process_header(variant):
            return WorkerEngine(self.context.worker(variant, TIMEOUT))
        try:
            library = self._build(variant, task, warn)
        except BuildError as error:
            reason = f"{error}; it needs: {remedy(variant.framework)}"
            raise Failure("unavailable", reason) from error
        return in_process.load(library, variant, self.context.machine.devices[variant.device])

    def run(self, task: Task, work: Callable[[Engine], T], warn: Callable[[str], None]) -> T:
        """Through the variant that the label names, or else the fastest that works here."""
        variants, is_settled = self._variants(task), bool(self.label or self.kept)
        if not is_settled:
            self._build_while_nvcc_is_tested(task, warn)
        while True:
            variant = next(variants)
            try:
                with self.kept or self._start(variant, task, warn) as engine:
                    if not is_settled:
                        require_right_answer(engine, self.problem)
                    result = work(engine)
                    self.kept = engine if isinstance(engine, in_process.InProcess) else None
                    return result
            except MemoryError as error:
                raise UserError(f"there is not enough free memory for {task.name}") from error
            except OSError as error:
                raise UserError(f"a temporary or cached file cannot be written: {error}") from error
            except Failure as failure:
                if is_settled or failure.status == "out_of_memory":
                    raise refusal(variant, failure) from failure
                warn(f"Passing over {refusal(variant, failure)}")
