"""From tables to the page's text."""

import base64
import gzip
import json
import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from sarbench.analysis import choice, ranks, views, wording
from sarbench.analysis.figures.style import CAUSE_COLOURS
from sarbench.analysis.report import findings

DIGITS = 4  # one more than the page shows
GAP = "\N{EN DASH}"
FORMATS: dict[str, Callable[..., str]] = {
    "times": wording.times,
    "interval": wording.interval,
    "seconds": wording.seconds,
    "quantity": wording.quantity,
    "amount": wording.count,
    "percent": wording.percent,
    "bytes": lambda value: wording.quantity(value, "B"),
    "joules": lambda value: wording.quantity(value, "J"),
}


def _or_gap(write: Callable[..., str]) -> Callable[..., str]:
    return lambda value, *more: write(value, *more) if _known(value) else GAP


def _known(value: Any) -> bool:
    return not pd.isna(value) and value not in (math.inf, -math.inf)


def _plain(value: Any) -> Any:
    """What JSON can hold, with no more digits than are shown."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [item if type(item) in (int, str) else _plain(item) for item in value]
    if not _known(value):
        return None
    if isinstance(value, float):
        return int(value) if value.is_integer() else float(f"{value:.{DIGITS}g}")
    return value


def packed(data: dict[str, Any]) -> str:
    """JSON, compressed and in base 64, so that nothing in it can be taken for markup."""
    text = json.dumps(_plain(data), separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), mtime=0)).decode()


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent.with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {name: _or_gap(write) for name, write in FORMATS.items()} | {
        "records": lambda table: table.to_dict("records"),
        "text": lambda value: value if _known(value) else "",
        "listed": wording.listed,
        "plural": wording.plural,
        "spaced": wording.spaced,
    }
    templates.tests["known"] = _known
    templates.globals |= {
        "views": views,
        "ranks": ranks,
        "findings": findings,
        "cause_colours": CAUSE_COLOURS,
        "vague": wording.VAGUE,
        "near": choice.NEAR - 1,
        "tolerable": choice.TOLERABLE,
    }
    return templates


def render(**context: Any) -> str:
    return _templates().get_template("report.html").render(context)
