"""The comparison of two result folders as sentences and tables, in plain text or Markdown."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
from tabulate import tabulate

from sarbench.analysis import wording
from sarbench.analysis.compare import agreement, comparison, verdicts
from sarbench.analysis.compare.differences import DEFINITION, FAILING, differences
from sarbench.analysis.compare.moved_causes import with_causes
from sarbench.analysis.compare.verdicts import FASTER, SLOWER, UNDECIDED
from sarbench.analysis.csv_files import write_table
from sarbench.analysis.results import Results
from sarbench.analysis.tables import disturbance
from sarbench.analysis.tables.views import labelled
from sarbench.base.errors import UserError

BASES = {
    verdicts.BOTH: "The same machine and baseline: a change must show in both time and ratio.",
    verdicts.TIME: (
        "The same machine, but the baseline's code or libraries may differ: compared by time "
        "only, so a busier machine can look like slower code."
    ),
    verdicts.RATIO: (
        "Different machines: compared by ratio to the baseline only. Hardware can move a ratio too."
    ),
}
# What Markdown, or GitHub's reading of it, would take for markup.
MARKUP = re.compile(r"[\\`*\[\]<>|#$&~@]|(?<![^\W_])_|_(?![^\W_])")
MOST_NAMED = 4  # variants, in the headline
Block: TypeAlias = str | pd.DataFrame


def _change(row: Any, name: str) -> str:
    centre, low, high = (getattr(row, name + end) - 1 for end in ("", "_low", "_high"))
    if math.isnan(centre):
        return ""
    return f"{centre:+.0%}" + ("" if math.isnan(low) else f" ({low:+.0%} to {high:+.0%})")


def _cause(row: Any) -> str:
    name = row.cause.replace("not_traced", "not traced")
    seconds = getattr(row, "cause_seconds", math.nan)
    if math.isnan(seconds):
        return name
    return f"{name} {'+' if seconds > 0 else '-'}{wording.seconds(abs(seconds))}"


def _limit(detectable: float) -> str:
    """Rounded up, so that it never promises too much."""
    return f"{math.ceil(100 * detectable)}%" if math.isfinite(detectable) else "none"


def _is_judged(row: Any) -> bool:
    """A baseline is, only where it may have changed on one machine."""
    return not row.is_baseline or row.basis == verdicts.TIME


def _verdict(row: Any) -> str:
    return row.verdict + " (disturbed)" * row.disturbed + " (drift?)" * row.drifted


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    """Slower rows come first. A time is left out across machines, and an empty column always."""
    apart = (verdicts.RATIO, verdicts.NOTHING)
    order = table["verdict"].map({"slower": 0, "faster": 1}).fillna(2).argsort(kind="stable")
    rows = pd.DataFrame(
        {
            "variant": f"{row.framework}/{row.variant}",
            "device": row.device_kind,
            "mode": row.mode,
            **(
                {"cases": row.cases, "disturbed": row.left_out or ""}
                if "cases" in table
                else {"case": f"{row.problem} {row.case_id}"}
            ),
            "time": "" if row.basis in apart else _change(row, "time"),
            "ratio": "" if row.is_baseline else _change(row, "ratio"),
            "verdict": _verdict(row),
            "detectable": _limit(row.detectable) if _is_judged(row) else "",
            "cause": _cause(row),
        }
        for row in table.iloc[order].itertuples()
    )
    return rows.loc[:, (rows != "").any()]


def _notes(cases: pd.DataFrame, variants: pd.DataFrame) -> Iterator[str]:
    bases = set(cases["basis"])
    yield from (note for basis, note in BASES.items() if basis in bases)
    if verdicts.NOTHING in bases:
        edited = not cases.loc[cases["basis"] == verdicts.NOTHING, "is_baseline"].all()
        if edited:
            yield "Different machines, and the baseline was edited: not even ratios compare."
        elif verdicts.RATIO not in bases:
            yield BASES[verdicts.RATIO]
    if cases["drifted"].any() or variants["drifted"].any():
        yield (
            "Times marked 'drift?' moved, but so did the baseline, whose code is the same. The "
            "machine's state may have changed, and may hide a change in the code: measure again."
        )
    if min(cases["rounds_a"].max(), cases["rounds_b"].max()) < 3:
        yield "With under three rounds in a run, only very large changes can be decided."
    if disturbed := cases["disturbed"].sum():
        yield (
            f"{disturbed} of {wording.plural(len(cases), 'case')} "
            f"({wording.percent(disturbed / len(cases))}) found no quiet host in one run or both. "
            "A disturbed case is undecided, and is left out of its variant's change. "
            + disturbance.REMEDY
            * bool(disturbed >= disturbance.MANY * len(cases))
        ).strip()
    decided = cases[cases["verdict"].isin([SLOWER, FASTER])]
    if untraced := (decided["cause"] == "").sum():
        yield f"No cause is known for {wording.plural(untraced, 'case')}: a run has no trace."


def _timed(cases: pd.DataFrame, variants: pd.DataFrame, every_case: bool) -> Iterator[Block]:
    counts = cases["verdict"].value_counts()
    tally = ", ".join(f"{counts.get(name, 0)} {name}" for name in verdicts.VERDICTS)
    yield f"Of {wording.plural(len(cases), 'case')} in both runs: {tally}."
    yield from _notes(cases, variants)
    yield (
        "The change in each variant over its cases, with 95% intervals, and the smallest slowdown "
        "that was detectable:"
    )
    yield _shown(variants)
    listed = cases[cases["verdict"].isin([SLOWER, FASTER]) | cases["drifted"] | every_case]
    if not listed.empty:
        yield "Each case:" if every_case else "The cases that moved (--all lists every one):"
        yield _shown(listed)


def _judged(table: pd.DataFrame) -> pd.DataFrame:
    return labelled(table[list(map(_is_judged, table.itertuples()))])


def _blind_spots(undecided: pd.DataFrame) -> str:
    """Each variant under the mode in which least could be seen, the worst first."""
    worst = undecided.sort_values("detectable", ascending=False).drop_duplicates("label")
    by_size: dict[str, list[str]] = {}
    for row in worst.head(MOST_NAMED).itertuples():
        size = f"under {_limit(row.detectable)}" if math.isfinite(row.detectable) else "of any size"
        by_size.setdefault(size, []).append(f"{row.label} ({wording.spaced(row.mode)})")
    named = [f"{size} in {' or '.join(labels)}" for size, labels in by_size.items()]
    if rest := max(len(worst) - MOST_NAMED, 0):
        named.append(f"of the size that the table gives in {wording.plural(rest, 'more variant')}")
    return f"It cannot see a slowdown {'; or '.join(named)}."


def _sensitivity(cases: pd.DataFrame, variants: pd.DataFrame) -> tuple[bool, list[str]]:
    """Whether every variant has a verdict on all its cases, and what could have been found."""
    cases, variants = _judged(cases), _judged(variants)
    if variants.empty:
        return False, ["Only the baseline is in both runs, so it cannot see any slowdown."]
    undecided = variants[variants["verdict"] == UNDECIDED]
    told = [] if undecided.empty else [_blind_spots(undecided)]
    for rows, subject in (variants, "variant, over its cases"), (cases, "single case"):
        if math.isfinite(usual := rows["detectable"].quantile(0.5, interpolation="higher")):
            told.append(f"It could have found {_limit(usual)} in the median {subject}.")
    if unseen := int(cases["detectable"].eq(math.inf).sum()):
        scope = f"{unseen} of {wording.plural(len(cases), 'case')}"
        told.append(f"In {scope}, taken singly, it could have found nothing.")
    return undecided.empty and not cases["disturbed"].any(), told


def _rendered(block: Block, markdown: bool) -> str:
    def text(value: object) -> str:
        line = re.sub(r"[\x00-\x20\x7f]+", " ", str(value))
        return MARKUP.sub(r"\\\g<0>", line) if markdown else line

    if isinstance(block, str):
        return text(block)
    style = "github" if markdown else "simple"
    return tabulate(block.map(text).to_numpy(), list(block), style, disable_numparse=True)


def summary(
    first: Path, second: Path, markdown: bool, every_case: bool, csv: Path | None = None
) -> tuple[str, bool]:
    """The text, and whether `second` is a regression from `first`. `csv` gets their agreement."""
    a, b = Results(first), Results(second)
    cases, variants = comparison.compare(a, b)
    others = differences(a, b)
    failing = list(others.loc[others["change"] == FAILING, "subject"].unique())
    if cases.empty and not failing:
        redefined = others.loc[others["change"] == DEFINITION, "subject"]
        why = f": they define {wording.listed(redefined)} differently" if len(redefined) else ""
        raise UserError(f"{first} and {second} have no timed case in common{why}")
    slower: list[str] = []
    blocks: list[Block] = []
    is_conclusive, limits, agreed = False, list[str](), agreement.agreement(cases)
    if not cases.empty:
        cases, variants = with_causes(cases, variants, a, b)
        worse = pd.concat([variants, cases]).query("verdict == 'slower'")
        slower = list((worse["framework"] + "/" + worse["variant"]).unique())
        is_conclusive, limits = _sensitivity(cases, variants)
        hosts = agreement.host_speeds(a.records, b.records)
        blocks += [*agreement.sentences(agreed), *hosts, *_timed(cases, variants, every_case)]
    loads = [
        f"{side.folder}: {note}"
        for side in (a, b)
        for note in disturbance.other_load(side.study, side.records)
    ]
    if csv:
        write_table(agreed, csv)
    if not others.empty:
        blocks += ["What else changed:", others]
    found = [
        f"{what}: {', '.join(labels)}."
        for what, labels in (("Slower", slower), ("Now failing", failing))
        if labels
    ]
    if found or is_conclusive:
        headline = f"{'Regression' if found else 'No regression'} from {first} to {second}."
    else:
        headline = f"Undecided from {first} to {second}: nothing is shown to be slower."
    blocks = [" ".join([headline, *found, *limits]), *loads, *blocks]
    return "\n\n".join(_rendered(block, markdown) for block in blocks), bool(found)
