"""Outputs as a radar engineer looks at them: in decibels, on labelled axes."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sarbench.workload import Picture, Trial
from sarbench.workloads.sar import calibrate, image, scenes
from sarbench.workloads.sar.real import real_trials

PICTURED = "image"
DYNAMIC_RANGE_DB = 50
STRETCH_PERCENTILES = 2, 99.8
NO_DATA_DB = 10 * np.log10(calibrate.POWER_FLOOR)


def showcase(data: Path | None) -> Trial:
    """What the report shows: real phase history if there is any, and otherwise point targets."""
    for problem, trial in real_trials(data) if data else ():
        if problem == PICTURED:
            return replace(trial, name="Gotcha (US Air Force Research Laboratory)")
    return replace(image.PROBLEM.simulated(*image.layout(256, 128)), name="simulated point targets")


def _decibels(array: np.ndarray) -> np.ndarray:
    power = scenes.power(array.astype(np.complex128)) if array.dtype.kind == "c" else array
    return (10 * np.log10(np.maximum(power, calibrate.POWER_FLOOR))).astype(np.float32)


def _stretch(decibels: np.ndarray) -> tuple[float, float]:
    valid = decibels[decibels > NO_DATA_DB + 1]
    low, high = np.percentile(valid if valid.size else decibels, STRETCH_PERCENTILES)
    return float(low), float(high)


def _raster(values: np.ndarray, title: str) -> Picture:
    rows, columns = values.shape
    extent = -0.5, columns - 0.5, rows - 0.5, -0.5
    return Picture(
        values, title, "dB", _stretch(values), extent, ("column", "row"), np.empty((0, 2))
    )


def _on_the_ground(output: np.ndarray, spacing: float, title: str) -> Picture:
    decibels = _decibels(output)[::-1]  # the top row of a picture is the largest y
    y, x = ((np.array([0, n]) - n // 2 - 0.5) * spacing for n in output.shape)
    return replace(
        _raster(decibels - decibels.max(), title),
        unit="dB from the peak",
        limits=(-DYNAMIC_RANGE_DB, 0),
        extent=(x[0], x[1], y[0], y[1]),
        axes=("x (m)", "y (m)"),
    )


def picture(problem: str, trial: Trial, output: np.ndarray) -> Picture:
    title = f"{problem}: {trial.name}"
    match problem:
        case "image" | "backproject":
            return _on_the_ground(output, trial.parameters["spacing"], title)
        case "calibrate":
            return _raster(output, title)
        case "coherence":
            return replace(_raster(output, title), unit="coherence", limits=(0, 1))
        case "compress":
            return replace(_raster(_decibels(output), title), axes=("range bin", "pulse"))
        case "echo":
            return replace(_raster(_decibels(output)[None], title), axes=("sample", ""))
        case "detect":
            rows, columns = np.unravel_index(output, trial.shapes[0])
            marks = np.stack([columns, rows], axis=1)
            return replace(_raster(_decibels(trial.inputs[0]), title), marks=marks)
        case _:
            return _raster(_decibels(output), title)
