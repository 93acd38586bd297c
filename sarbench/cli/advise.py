"""`sarbench advise`: rank the frameworks by how soon they would finish the user's work."""

import math
import re
from pathlib import Path
from typing import Annotated, get_args

from typer import Argument, Option

from sarbench.analysis.advice.answer import Answer, Wishes, answer, best_of_each_style, refusal
from sarbench.analysis.advice.ranking import Question, cost_at
from sarbench.analysis.advice.sources import Source, ranked_sources, why_passed_over
from sarbench.analysis.model.cards import CARDS, card_from
from sarbench.analysis.tables.styles import STYLES
from sarbench.analysis.wording import plural
from sarbench.base.errors import UserError, choose
from sarbench.cli.advice_output import print_advice
from sarbench.cli.console import PlainConsole
from sarbench.cli.options import Workloads
from sarbench.contract import DeviceKind
from sarbench.problem.catalogue import find_workloads
from sarbench.problem.definition import Problem
from sarbench.records.modes import Mode

LOCAL = Path("results/local")
KINDS: tuple[str, ...] = get_args(DeviceKind)
GPU_KINDS = tuple(kind for kind in KINDS if kind != "cpu")


def _counted(option: str, value: float) -> int:
    if not 1 <= value <= 1e15 or value != round(value):
        raise UserError(f"{option} must be a whole number from 1 to 1e15, not {value}")
    return round(value)


def elements_in(size: str) -> int:
    try:
        factors = [
            float(part) for part in re.split("[xX\N{MULTIPLICATION SIGN}]", size, maxsplit=1)
        ]
    except ValueError:
        raise UserError(f"--size {size}: give a count, such as 4e6, or 2048x2048") from None
    return _counted("--size", math.prod(_counted("--size", factor) for factor in factors))


def _source(
    results: Path | None, problem: Problem, kinds: tuple[str, ...]
) -> tuple[Source, list[str]]:
    """The folder to read, and a sentence if that is not the user's own although they have one."""
    if results:
        source, others = Source(results, problem, kinds), []
    else:
        source, *others = ranked_sources(LOCAL, problem, kinds)
    if source.rows.empty:
        where = "" if kinds == KINDS else f" on {' or '.join(kinds)}"
        raise UserError(f"{source.folder} has no resident times for {problem.name}{where}")
    return source, [
        f"{LOCAL} was not used, because {why_passed_over(other)}."
        for other in others
        if other.folder == LOCAL
    ]


def _cpu_beside(gpu: Answer, question: Question, wishes: Wishes) -> list[Answer]:
    """The best of a CPU from another folder, if that measured the same definition."""
    sources = ranked_sources(LOCAL, gpu.source.problem, ("cpu",))
    source = next((each for each in sources if each.folder != gpu.source.folder), None)
    if not source or source.revision != gpu.source.revision:
        return []
    return [best_of_each_style(answer(source, question, wishes))]


def command(
    name: Annotated[
        str, Argument(metavar="PROBLEM", help="The name of the problem that you want to solve.")
    ],
    size: Annotated[
        str | None,
        Option(
            metavar="N|ROWSxCOLUMNS",
            help="The number of elements in one call, such as 4e6 or 2048x2048. The default is "
            "the size at which most cases were timed.",
        ),
    ] = None,
    calls: Annotated[
        float,
        Option(
            metavar="N",
            help="How many calls share the start-up of one process, such as 1000 or 1e6.",
        ),
    ] = 1,
    intensity: Annotated[
        int | None,
        Option(
            metavar="N",
            help="The setting that decides the work for each element, such as the width of a "
            "window. The default is the problem's own.",
        ),
    ] = None,
    style: Annotated[
        str | None,
        Option(
            metavar="A,B",
            help="The styles that you are prepared to write, out of array, fused, kernel, "
            "binding and native. The default is all of them.",
        ),
    ] = None,
    python: Annotated[
        bool, Option("--python", help="Leave out the variants whose host code is not Python.")
    ] = False,
    on_host: Annotated[
        bool,
        Option(
            "--host/--resident",
            help="With --host, each call copies its inputs to the device and its output back. "
            "With --resident, the data stay on the device.",
        ),
    ] = False,
    queued: Annotated[
        bool,
        Option("--queued", help="Your program queues many resident calls before it waits once."),
    ] = False,
    warm_start: Annotated[
        bool | None,
        Option(
            "--warm-start/--cold-start",
            help="With --warm-start, your program has run before and finds its compiled code on "
            "disk. With --cold-start, the disk caches are empty. The default is a warm start, "
            "if the study measured any.",
            show_default=False,
        ),
    ] = None,
    gpu: Annotated[
        str | None,
        Option(
            metavar="CARD",
            help=f"Predict the times on another GPU: one of {', '.join(CARDS)}, or its figures in "
            "GB/s and TFLOP/s, such as bandwidth=900,float64=7.8. You may add float32, and memory "
            "in GiB.",
        ),
    ] = None,
    device: Annotated[
        str | None,
        Option(
            metavar="KIND", help="Rank only what ran on this kind of device, such as cuda or cpu."
        ),
    ] = None,
    results: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="The result folder to read. The default is results/local if it has the problem "
            "and is no smoke run, and else the reference run that comes with sarbench.",
        ),
    ] = None,
    workloads: Workloads = None,
) -> None:
    """Rank the frameworks by how soon they would finish your work, start-up included.

    Each framework's best variant is ranked among those of its style. The times come from the tables
    of a study that has already run. Nothing is measured.
    """
    problem = find_workloads(workloads).problem(name)
    kinds = (choose("device", device, KINDS),) if device else KINDS
    card = card_from(gpu) if gpu is not None else None
    if card and kinds == ("cpu",):
        raise UserError("--gpu predicts a GPU's times, so it cannot go with --device cpu")
    styles = list(STYLES) if style is None else style.split(",")
    wishes = Wishes(tuple(choose("style", each.strip(), STYLES) for each in styles), python, card)
    elements, count = None if size is None else elements_in(size), _counted("--calls", calls)
    if intensity is not None and not problem.knob:
        raise UserError(f"--intensity: {problem.name} has no intensity to set")
    intensity = problem.intensity if intensity is None else _counted("--intensity", intensity)
    if queued and on_host:
        raise UserError("--queued needs resident data: with --host, each call waits for its output")

    source, notes = _source(results, problem, GPU_KINDS if card and not device else kinds)
    source = source if kinds == source.kinds else Source(source.folder, problem, kinds)
    for wanted, mode in (queued, "queued"), (warm_start, "warm_start"):
        if wanted and not source.has(mode):
            option = f"--{mode.replace('_', '-')}"
            raise UserError(f"{option}: {source.folder} has no times in the mode {mode}")
    cost = cost_at(problem, elements or source.usual_size, intensity)
    start: Mode = "cold" if warm_start is False else "warm_start"
    question = Question(problem.name, cost, count, on_host, problem.mix, start, queued)
    answers = [answer(source, question, wishes)]
    has_gpu = (source.rows["device_kind"] != "cpu").any()
    if not device and has_gpu and all(each.is_gpu for each in answers[0].entered):
        answers += [] if results else _cpu_beside(answers[0], question, wishes)
        if not any(each.entered or each.too_small for each in answers[1:]):
            notes.append("No suitable variant has a CPU time to say whether a CPU would be enough.")
    if not any(each.entered for each in answers):
        raise UserError(refusal(answers, wishes))

    console = PlainConsole(soft_wrap=False)
    if not console.is_terminal:
        console.width = 200
    knob = f", {problem.knob} {intensity:,}" if problem.knob else ""
    data = ("on the host" if on_host else "resident") + ", queued" * queued
    title = f"{problem.name}, size {cost.size:,}{knob}, {plural(count, 'call')}, data {data}"
    console.print(title, style="bold")
    print_advice(console, answers, question, card, notes)
