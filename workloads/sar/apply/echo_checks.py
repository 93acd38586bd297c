"""Find wrong units that only the echoes reveal, from the range profiles of a few pulses.

A flight at 10 km, given in km, has the same angles as a turntable at 10 m, and focuses about as
well, with its targets in the wrong places. What tells the two apart is where the echoes come from,
and over a wider angle, in which unit they focus.
"""

from functools import partial

import numpy as np
from scipy import fft

from sarbench.base.errors import UserError
from sarbench.workloads.sar.apply.units import OVERRIDE, Geometry
from sarbench.workloads.sar.simulation.collection import LIGHT_SPEED

PULSES, MOST_VALUES = 64, 1 << 21  # in the sample of profiles
HALF_APERTURE = 0.3  # rad, over which the sample is spread
CANDIDATES = 8192  # places across range at which a scatterer is sought
SHORT_RANGE = 20.0  # m. Beyond it, a drone is likelier than an aircraft at as many km.
NARROW = 0.17  # rad. On a straight track, rails and low drones see the scene over a wider angle.
TURNTABLE = 0.25  # of the range, within which a laboratory's targets lie around the centre
SHARPER = 1.02  # times its peak in km: an echo that focuses this well shows that metres are right
BLURRED = 0.5  # of a perfect focus: an echo that loses this much in metres shows that km are right
ABOVE_NOISE = 4  # times the median of the mean power, which noise alone does not reach
ABOVE_SIDELOBES = 0.01  # of the highest power, from SIDELOBE_BINS away
SIDELOBE_BINS = 48


def _angles(antenna: np.ndarray, to: np.ndarray) -> np.ndarray:
    return np.arctan2(np.linalg.norm(np.cross(antenna, to), axis=1), antenna @ to)


def sample_pulses(geometry: Geometry) -> np.ndarray:
    """A mask of pulses around the middle one, unevenly spaced so that they make no aliases."""
    antenna = geometry.antenna
    near = np.flatnonzero(_angles(antenna, antenna[len(antenna) // 2]) <= HALF_APERTURE)
    count = min(len(near), PULSES, max(1, MOST_VALUES // geometry.bins))
    return np.isin(np.arange(len(antenna)), np.random.default_rng(0).choice(near, count, False))


def could_exceed_carrier(geometry: Geometry) -> bool:
    """Whether the bins are fine enough to hold a band that is too wide for its middle frequency."""
    return LIGHT_SPEED / (2 * geometry.dr) > 2 * geometry.f_ref


def require_carrier_above_band(geometry: Geometry, profiles: np.ndarray) -> None:
    """A band cannot be wider than twice its middle frequency."""
    power = np.sort((np.abs(fft.fft(profiles.astype(complex))) ** 2).sum(axis=0))[::-1]
    occupied = np.searchsorted(np.cumsum(power), 0.9 * power.sum())
    if (bandwidth := occupied * LIGHT_SPEED / (2 * geometry.swath)) > 2 * geometry.f_ref:
        raise UserError(
            f"{geometry.name}: with --dr {geometry.dr:g} the profiles span {bandwidth:.3g} Hz, "
            f"which cannot lie around --f-ref {geometry.f_ref:g}: --f-ref is probably in kHz, "
            f"or --dr in km. {OVERRIDE}"
        )


def could_be_km(geometry: Geometry) -> bool:
    """Whether the swath is so deep for the range that km would make a different image."""
    distance = geometry.distance
    is_spotlight = distance.all() and np.allclose(geometry.reference_range, distance, 0.2, 0)
    return bool(is_spotlight and geometry.swath > np.median(distance) / 2)


def _focused(
    geometry: Geometry,
    chosen: np.ndarray,
    profiles: np.ndarray,
    offsets: np.ndarray,
    d: float,
    metres: float,
) -> np.ndarray:
    """The image's magnitude at these offsets across range, `d` past the middle pulse's reference
    range, if the positions and ranges are in a unit of this many metres.
    """
    antenna, ranges = metres * geometry.antenna[chosen], metres * geometry.reference_range[chosen]
    places, heights = antenna[:, 0] + 1j * antenna[:, 1], antenna[:, 2]
    middle = len(antenna) // 2
    radius = np.sqrt(max((ranges[middle] + d) ** 2 - heights[middle] ** 2, geometry.dr**2))
    points = places[middle] - radius * np.exp(1j * (np.angle(places[middle]) + offsets / radius))
    total = np.zeros(len(offsets), complex)
    for profile, place, height, reference in zip(profiles, places, heights, ranges, strict=True):
        excess = np.hypot(np.abs(points - place), height) - reference
        bins = excess / geometry.dr + geometry.bins // 2
        echo = np.interp(bins, np.arange(geometry.bins), profile, 0, 0)
        total += echo * np.exp(4j * np.pi * excess / geometry.wavelength)
    return np.abs(total)


def _farthest(power: np.ndarray) -> int:
    """The bin of the strong echo that lies farthest from the reference range."""
    is_peak = power >= np.maximum(np.roll(power, 1), np.roll(power, -1))
    strong = np.flatnonzero(is_peak & (power >= power.max() / 10))
    return int(strong[np.abs(strong - len(power) // 2).argmax()])


def _sign_of_km(geometry: Geometry, chosen: np.ndarray, profiles: np.ndarray) -> str | None:
    antenna, reach = geometry.antenna[chosen], geometry.reference_range[chosen].max()
    power = np.mean(np.abs(profiles.astype(complex)) ** 2, axis=0)
    excess = (np.arange(geometry.bins) - geometry.bins // 2) * geometry.dr
    is_echo = power > max(ABOVE_NOISE * np.median(power), ABOVE_SIDELOBES * power.max())
    if (is_echo & (excess < -1.1 * reach - SIDELOBE_BINS * geometry.dr)).any():
        return "strong echoes come from ranges below zero"
    middle = len(antenna) // 2
    looks = _angles(antenna, antenna[middle]) * np.sign(np.arange(len(antenna)) - middle)
    is_arc = np.ptp(geometry.distance[chosen]) < 1e-3 * reach
    is_like_aircraft = is_arc or np.ptp(looks) < NARROW or geometry.wavelength > reach / 3
    # What lies at the antenna itself is leakage.
    power = np.where(is_echo & (np.abs(excess + reach) > 0.1 * reach), power, 0)
    if not (looks.any() and power.any()):
        return None
    half_width = min(geometry.swath, CANDIDATES * geometry.wavelength / (64 * np.ptp(looks)))
    offsets = np.linspace(-half_width, half_width, CANDIDATES + 1)
    focused = partial(_focused, geometry, chosen, profiles, offsets)
    # An echo moves in range from pulse to pulse, so it is sought where the middle one has it.
    echoes = np.where(power > 0, np.abs(profiles[middle].astype(complex)), 0)
    peak = _farthest(echoes**2)
    in_metres, in_km = (focused(excess[peak], unit).max() for unit in (1, 1e3))
    if in_km - in_metres > BLURRED * len(profiles) * echoes.max():
        return "an echo that is blurred in metres focuses in km"
    if reach > SHORT_RANGE or not is_like_aircraft or in_metres > SHARPER * in_km:
        return None
    d = excess[_farthest(power)]
    across = focused(d, 1e3)
    offset = np.hypot(d, np.abs(offsets[across >= 0.7 * across.max()]).min())
    if offset > TURNTABLE * reach:
        return f"echoes lie {offset:.2g} m from the scene's centre, as in a view from an aircraft"
    return None


def require_echoes_in_metres(geometry: Geometry, chosen: np.ndarray, profiles: np.ndarray) -> None:
    """`profiles` are those of the `chosen` pulses."""
    if could_be_km(geometry) and (evidence := _sign_of_km(geometry, chosen, profiles)):
        raise UserError(
            f"{geometry.name}: the antenna is only {np.median(geometry.distance):.4g} m away, yet "
            f"{evidence}: the positions and ranges are probably in km, and metres are needed. "
            f"{OVERRIDE}"
        )
