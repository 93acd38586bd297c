"""Writes the paper: facts from the tables, typeset from `paper/`. See docs/paper.md."""

from dataclasses import asdict
from pathlib import Path

from sarbench.analysis.csv_files import write_table
from sarbench.analysis.paper.builds import builds
from sarbench.analysis.paper.causes import causes
from sarbench.analysis.paper.checks import checks
from sarbench.analysis.paper.cluster import cluster
from sarbench.analysis.paper.costs import costs
from sarbench.analysis.paper.edges import edges
from sarbench.analysis.paper.judgement import judgement, verdicts_table
from sarbench.analysis.paper.ladder import ladder
from sarbench.analysis.paper.plates import plates
from sarbench.analysis.paper.programs import sequential_programs
from sarbench.analysis.paper.scope import Scope
from sarbench.analysis.paper.setting import setting
from sarbench.analysis.paper.standings import standings
from sarbench.analysis.paper.typesetting import typeset
from sarbench.analysis.results import Results
from sarbench.analysis.side_study import side_study
from sarbench.analysis.tables import views
from sarbench.analysis.tables.dwarf_maps import dwarf_maps
from sarbench.base.errors import UserError
from sarbench.base.files import write_atomically

PAPER_NAME, VERDICTS_NAME = "paper.pdf", "verdicts.csv"


def write_paper(results: Results, target: Path) -> None:
    """Writes the paper and its verdicts into `target`. It is about the GPU, if there is one."""
    maps, side = dwarf_maps(results.dwarfs), side_study(results)
    results = results.parts[0]
    if not (devices := views.devices(results.measurements)):
        raise UserError(f"{results.folder} has no measurement to write a paper about")
    verdicts, scope = verdicts_table(results), Scope(results, devices[0])
    write_table(verdicts, target / VERDICTS_NAME)
    facts = {
        "setting": setting(scope),
        "checks": checks(scope),
        "builds": builds(scope),
        "edges": edges(scope),
        "standings": standings(scope),
        "causes": causes(scope),
        "costs": costs(scope),
        "cluster": cluster(scope),
        "verdicts": judgement(scope.own(verdicts)),
        "dwarfs": list(map(asdict, maps)),
        "side": side and asdict(side),
        "programs": sequential_programs(scope),
        "ladder": ladder(results.ladder),
    }
    write_atomically(target / PAPER_NAME, typeset(facts, plates(scope), results.workload.folder))
