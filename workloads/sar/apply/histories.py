"""Open and check the inputs of `image`, `compress`, `backproject` and `echo`.

Each opener's keyword arguments are the options of its problem.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import FiniteFloat

from sarbench.base.errors import UserError
from sarbench.contract import Shape
from sarbench.problem.definition import Arrays
from sarbench.problem.task import Stream, Task
from sarbench.workloads.sar.apply import direct, echo_checks, ground, tapers, units
from sarbench.workloads.sar.apply.arrays import (
    ANY_CASE,
    Choice,
    Inputs,
    Pair,
    Point,
    array_task,
    open_arrays,
)
from sarbench.workloads.sar.formats import pulses
from sarbench.workloads.sar.formats.arrays import Input, open_array
from sarbench.workloads.sar.formats.histories import (
    is_array,
    located_pulses,
    open_history,
    require_sign,
)
from sarbench.workloads.sar.formats.history import PhaseHistory, require_radio_frequency
from sarbench.workloads.sar.formats.reading import spans
from sarbench.workloads.sar.problems import backproject, compress, echo

TaperKind = Annotated[tapers.Kind, ANY_CASE]

MAX_BINS = 1 << 24
SAMPLE_BYTES = 8
# A spacing this many times under a range bin, or under the default spacing, is in another unit.
FINEST_IN_BIN, FINEST_IN_PIXEL = 25, 250


def open_echo(inputs: Inputs) -> Task:
    *geometry, amplitude = open_arrays(inputs, None, "wavenumbers", "positions", "amplitudes")
    arrays = [*(array.of(np.float32, 2) for array in geometry), amplitude.of(np.complex64, 1)]
    task = array_task(arrays)
    echo.cost(task.shapes)  # refuses shapes that do not fit together

    def scan() -> None:
        task.scan()
        units.require_resolvable_phase(arrays[0].load(), arrays[1].load())

    if task.files or not direct.is_plain(inputs[0], np.float32):
        return replace(task, scan=scan)
    way = direct.of_wavenumbers(inputs[0], arrays[1].load(), arrays[2].load())
    return replace(task, scan=scan, direct=way)


def _bins(samples: int, bins: int | None) -> int:
    chosen = compress.default_bins(samples) if bins is None else bins
    if chosen > MAX_BINS:
        raise UserError(f"{chosen:,} range bins are past the limit of {MAX_BINS:,}")
    compress.cost(((1, samples),), chosen)  # refuses too few
    return chosen


def _geometry(history: PhaseHistory) -> units.Geometry:
    """For the checks, which must not depend on the user's choice of bins."""
    bins = compress.default_bins(history.band.count)
    axis = history.band.range_axis(bins)
    return units.Geometry(history.name, history.antenna, history.reference_range, bins, **axis)


def _check_of_units(history: PhaseHistory, centre: Point = (0.0, 0.0)) -> direct.EchoCheck | None:
    """Checks the geometry at once. Returns the check of the echoes, if they could tell more."""
    if history.site:  # CPHD defines its units
        return None
    geometry = _geometry(history)
    units.require_hertz(geometry, history.band)
    units.require_metres(geometry, centre)
    units.require_not_millimetres(geometry, history.band)
    if not echo_checks.could_be_km(geometry):
        return None
    chosen = echo_checks.sample_pulses(geometry)

    def require(samples: np.ndarray) -> None:
        profiles = compress.reference(samples, geometry.bins)
        echo_checks.require_echoes_in_metres(geometry, chosen, profiles)

    return direct.EchoCheck(chosen, require)


def _scan(history: PhaseHistory, check: direct.EchoCheck | None) -> None:
    if not check:
        return history.scan()
    done, kept = 0, []
    for chunk in history.chunks():
        kept.append(chunk[check.chosen[done : done + len(chunk)]])
        done += len(chunk)
    return check.require(np.concatenate(kept))


def _taper(
    kind: tapers.Kind, shape: Shape, antenna: np.ndarray | None = None, in_range: bool = True
) -> tapers.Taper | None:
    """Without the antenna's positions, there is no taper in azimuth."""
    if kind == "none":
        return None
    return tapers.Taper(
        np.ones(shape[0], np.float32) if antenna is None else tapers.along_aperture(kind, antenna),
        tapers.across_band(kind if in_range else "none", shape[1]),
    )


def _completed(
    task: Task,
    source: Input,
    taper: tapers.Taper | None,
    geometry: Arrays = (),
    sign: int | None = None,
    check: direct.EchoCheck | None = None,
) -> Task:
    """With its taper, and its way to run on samples that lie on the device."""
    assert task.stream
    way = direct.of_pulses(source, task.rows, task.stream, geometry, taper, sign, check)
    if not taper:
        return replace(task, direct=way)

    def blocks(rows: int) -> Iterator[Arrays]:
        return map(taper.on, task.blocks(rows), spans(task.rows, rows))

    return replace(task, blocks=blocks, direct=way)


def _raised(geometry: units.Geometry, height: float) -> units.Geometry:
    """As seen from a plane at this height."""
    return replace(geometry, antenna=geometry.antenna - [0, 0, height])


def open_compress(
    inputs: Inputs,
    bins: int | None = None,
    taper: TaperKind = "none",
    channel: Choice = None,
    sign: int | None = None,
    si_units: bool = False,
) -> Task:
    require_sign(sign)
    if len(inputs) == 1 and is_array(inputs[0]) and channel is None:
        stored = open_array(inputs[0], "phase history").of(np.complex64, 2)
        samples = replace(stored, read=lambda w: stored.read(w).conj()) if sign == 1 else stored
        bins = _bins(samples.shape[1], bins)
        stream = Stream("stack", "pulses", SAMPLE_BYTES * bins)
        task = array_task([samples], stream, bins=bins)
        return _completed(task, inputs[0], _taper(taper, samples.shape), sign=sign)
    history = open_history(inputs, channel, sign)
    check = None if si_units else _check_of_units(history)
    bins = _bins(history.band.count, bins)
    axis = "A range bin is {dr:.10g} m, and f_ref is {f_ref:.12g} Hz."
    task = Task(
        name=history.name,
        shapes=((len(history.antenna), history.band.count),),
        parameters={"bins": bins},
        scan=partial(_scan, history, check),
        blocks=lambda rows: (block[:1] for block in history.blocks(rows)),
        files=history.files,
        stream=Stream("stack", "pulses", SAMPLE_BYTES * bins),
        notes=(*history.notes, axis.format(**history.band.range_axis(bins))),
    )
    return _completed(task, inputs[0], _taper(taper, task.shapes[0]), (), sign, check)


def _check_of_profiles(geometry: units.Geometry) -> direct.EchoCheck | None:
    if not (echo_checks.could_exceed_carrier(geometry) or echo_checks.could_be_km(geometry)):
        return None
    chosen = echo_checks.sample_pulses(geometry)

    def require(profiles: np.ndarray) -> None:
        echo_checks.require_carrier_above_band(geometry, profiles)
        echo_checks.require_echoes_in_metres(geometry, chosen, profiles)

    return direct.EchoCheck(chosen, require)


def open_backproject(
    inputs: Inputs,
    shape: Pair,
    spacing: float,
    dr: float,
    f_ref: float,
    height: FiniteFloat = 0.0,
    taper: TaperKind = "none",
    si_units: bool = False,
) -> Task:
    arrays = open_arrays(inputs, None, "profiles", "antenna positions", "reference ranges")
    profiles, antenna, ranges, notes = located_pulses(*arrays)
    bins, grid = _bins(profiles.shape[1], profiles.shape[1]), ground.Grid(shape, spacing)
    # Refuses options that are not above 0, before the checks divide by them.
    backproject.cost((profiles.shape, antenna.shape, ranges.shape), shape, spacing, dr, f_ref)
    require_radio_frequency("--f-ref", f_ref)
    geometry = units.Geometry(profiles.name, antenna, ranges, bins, dr, f_ref)
    if not si_units:
        units.require_metres(geometry)
        units.require_aperture(geometry)
        finest = min(dr / FINEST_IN_BIN, max(geometry.wavelength / 16, dr / max(shape)))
        units.require_grid_in_metres(geometry, grid, finest)
    raised = _raised(geometry, height)
    units.require_grid_in_swath(raised, grid)

    check = None if si_units else _check_of_profiles(geometry)

    def scan() -> None:
        profiles.scan()
        if check:
            check.require(pulses.only(profiles, check.chosen).load())

    typed = [profiles, open_array(raised.antenna, "positions"), open_array(ranges, "ranges")]
    stream = Stream("sum", "pulses", SAMPLE_BYTES * bins)
    task = array_task(typed, stream, shape=shape, spacing=spacing, dr=dr, f_ref=f_ref)
    files = tuple(path for array in arrays for path in array.files)
    task = replace(task, scan=scan, files=files, placement=grid.placement(), notes=notes)
    weights = _taper(taper, profiles.shape, antenna, in_range=False)
    return _completed(task, inputs[0], weights, (raised.antenna, ranges), check=check)


def open_image(
    inputs: Inputs,
    shape: Pair | None = None,
    spacing: float | None = None,
    centre: Point = (0.0, 0.0),
    height: FiniteFloat = 0.0,
    taper: TaperKind = "none",
    bins: int | None = None,
    channel: Choice = None,
    sign: int | None = None,
    si_units: bool = False,
) -> Task:
    history = open_history(inputs, channel, sign)
    bins, geometry = _bins(history.band.count, bins), _geometry(history)
    check = None if si_units else _check_of_units(history, centre)
    if not si_units:
        units.require_aperture(geometry)
    grid, notes = ground.choose_grid(history, shape, spacing, centre)
    if spacing is not None and not si_units:
        finest = ground.natural_spacing(history) / FINEST_IN_PIXEL
        units.require_grid_in_metres(geometry, grid, finest)
    if history.site and history.antenna[0, 2] < 0:  # the file's x and y make z point down
        height = -height
    units.require_grid_in_swath(_raised(geometry, height), grid)
    history = replace(history, antenna=history.antenna - [*centre, height])
    count = len(history.antenna)
    task = Task(
        name=history.name,
        shapes=((count, history.band.count), (count, 3), (count,)),
        parameters={"bins": bins, "shape": grid.shape, "spacing": grid.spacing}
        | history.band.range_axis(bins),
        scan=partial(_scan, history, check),
        blocks=history.blocks,
        files=history.files,
        stream=Stream("sum", "pulses", SAMPLE_BYTES * bins),
        placement=grid.placement(history.site),
        notes=(*history.notes, *notes),
    )
    weights = _taper(taper, task.shapes[0], geometry.antenna - [*history.focus, 0])
    located = history.antenna, history.reference_range
    return _completed(task, inputs[0], weights, located, sign, check)
