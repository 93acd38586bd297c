"""Which records were made from other source than this machine has now."""

from collections.abc import Mapping

import pandas as pd

from sarbench.discovery import Frameworks
from sarbench.sources import variant_digest


def current_digests(frameworks: Frameworks) -> dict[str, str]:
    """Each variant's digest, by label. It is the same on every device."""
    variants = {
        variant.label: variant
        for framework in frameworks.values()
        for device in framework.manifest.devices
        for variant in framework.variants(device)
    }
    return {label: variant_digest(variant) for label, variant in variants.items()}


def mark_stale(measurements: pd.DataFrame, digests: Mapping[str, str]) -> pd.DataFrame:
    """Adds `stale`. A row with no `source`, or whose variant is not here, is not known to be."""
    # A second copy, such as numpy@old, runs the source of the first.
    frameworks = measurements["framework"].str.replace("@.*", "", regex=True)
    now = (frameworks + "/" + measurements["variant"]).map(digests)
    # What was unavailable never ran, so it has no record to grow old.
    recorded = measurements["source"].where(measurements["status"] != "unavailable").fillna("")
    return measurements.assign(stale=now.notna() & (recorded != "") & (recorded != now))
