"""Run the radar problems on arrays that stay on the device, with the kernels of `steps.hpp`.

The device only screens the values. An input that holds no-data, or needs scaling, or is to be
refused, is left to the task's ordinary checks on the host.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sarbench.problem.device_array import DeviceArray
from sarbench.problem.task import Accelerator, Block, Direct, Source, Stream
from sarbench.workloads.sar.apply import operands, units
from sarbench.workloads.sar.apply.tapers import Taper
from sarbench.workloads.sar.formats import survey
from sarbench.workloads.sar.formats.images import USUAL_FILL, Image

Held = Sequence[DeviceArray]
# Of the larger of I and Q, which may be half an octave under the amplitude, and of an intensity.
LIMITS = {
    "c": {"least": 2.0**operands.LOWEST, "most": 2.0 ** (operands.HIGHEST - 1)},
    "f": {"least": 4.0**operands.LOWEST, "most": 4.0**operands.HIGHEST},
}
SPECKLE_RULE = {
    "root": survey.ROOT,
    "least_roughness": survey.LEAST_ROUGHNESS,
    "fewest_levels": survey.FEWEST_LEVELS,
}


def is_plain(source: Any, *dtypes: type[np.generic]) -> bool:
    """Whether it is in memory, with two axes and no mask, and a kernel can read its type."""
    is_array = type(source) is np.ndarray or isinstance(source, DeviceArray)
    return is_array and len(source.shape) == 2 and source.dtype in dtypes


def _passes_for_intensity(device: Accelerator, image: DeviceArray) -> bool:
    step = survey.patch_step(math.prod(side // survey.PATCH for side in image.shape))
    moments = device.fetch(device.step("speckle_moments", [image], step=step, **SPECKLE_RULE))
    skews, root_skews, kurtoses, whole_peaks = moments.compress(~np.isnan(moments[0]), axis=1)
    peak = whole_peaks.max(initial=0)
    found = survey.Survey(peak=peak, skews=[skews], root_skews=[root_skews], kurtoses=[kurtoses])
    return not found.doubt()


@dataclass(frozen=True)
class _Images:
    count: int
    """Any array after this many is the phase to add to the last of them."""
    wanted: str
    """The kind of element that the kernel takes."""
    fill: float
    is_labelled: bool
    rest: tuple[np.ndarray, ...]

    def suits(self, device: Accelerator, arrays: Held) -> bool:
        images, fills = arrays[: self.count], (USUAL_FILL, self.fill)
        for image in images:
            device.step("screen_image", [image], fills=fills, **LIMITS[image.dtype.kind])
        for phase in arrays[self.count :]:
            device.screen(phase)
        is_presumed = images[0].dtype.kind == "f" and not self.is_labelled
        passes = not is_presumed or _passes_for_intensity(device, images[0])
        return not device.noted() and passes

    def block(self, device: Accelerator, arrays: Held, _: slice) -> Block:
        images = list(arrays[: self.count])
        if phase := arrays[self.count :]:
            images[-1] = device.step("rotate", [images[-1], *phase])
        if images[0].dtype.kind != self.wanted:
            images = [device.step("power" if self.wanted == "f" else "amplitude", images)]
        return *images, *self.rest


def of_images(
    sources: Sequence[Source],
    images: Sequence[Image],
    wanted: type[np.generic],
    phase: Source | None = None,
    rest: tuple[np.ndarray, ...] = (),
) -> Direct | None:
    """`sources` made the `images`, and the problem takes the `rest` after them."""
    first, phases = images[0], () if phase is None else (phase,)
    if len(sources) != len(images) or first.quantity not in (None, "intensity"):
        return None
    if not all(is_plain(source, np.complex64, np.float32) for source in sources):
        return None
    if not all(is_plain(source, np.float32) for source in phases):
        return None
    fill = USUAL_FILL if first.no_data is None else first.no_data
    way = _Images(len(images), np.dtype(wanted).kind, fill, bool(first.stated), rest)
    return Direct((*sources, *phases), way.suits, way.block)


@dataclass(frozen=True)
class EchoCheck:
    """A check of the units, on a few of the pulses."""

    chosen: np.ndarray
    require: Callable[[np.ndarray], None]


@dataclass(frozen=True)
class _Pulses:
    geometry: tuple[np.ndarray, ...]
    taper: Taper | None
    conjugates: bool
    check: EchoCheck | None

    def suits(self, device: Accelerator, arrays: Held) -> bool:
        (samples,) = arrays
        device.screen(samples)
        if device.noted():
            return False
        if self.check:
            rows = np.flatnonzero(self.check.chosen).tolist()
            sample = np.concatenate([device.fetch(samples[row : row + 1]) for row in rows])
            self.check.require(sample.conj() if self.conjugates else sample)
        return True

    def block(self, device: Accelerator, arrays: Held, span: slice) -> Block:
        samples = arrays[0][span]
        if self.taper:
            weighed: Block = [samples, self.taper.pulses[span], self.taper.samples]
            samples = device.step("weigh", weighed, sign=-1 if self.conjugates else 1)
        return samples, *(array[span] for array in self.geometry)


def of_pulses(
    source: Source,
    count: int,
    stream: Stream,
    geometry: tuple[np.ndarray, ...],
    taper: Taper | None,
    sign: int | None = None,
    check: EchoCheck | None = None,
) -> Direct | None:
    """`count` of the pulses in `source` are usable."""
    if isinstance(source, Path) or not is_plain(source, np.complex64) or source.shape[0] != count:
        return None
    if sign == 1 and not taper:
        taper = Taper(*(np.ones(length, np.float32) for length in source.shape))
    way = _Pulses(geometry, taper, sign == 1, check)
    return Direct((source,), way.suits, way.block, stream)


def _within(limit: float, device: Accelerator, arrays: Held) -> bool:
    device.screen(arrays[0], limit)
    return not device.noted()


def _followed_by(rest: Block, _: Accelerator, arrays: Held, __: slice) -> Block:
    return *arrays, *rest


def of_wavenumbers(source: Source, position: np.ndarray, amplitude: np.ndarray) -> Direct:
    reach = float(np.abs(position).max(axis=0).sum(dtype=float))
    limit = units.MOST_TURNS / max(reach, 1e-30)
    return Direct((source,), partial(_within, limit), partial(_followed_by, (position, amplitude)))
