"""The paper: facts from the tables, set by the Typst source in `paper/`. See docs/paper.md."""

from sarbench.analysis import views
from sarbench.analysis.csv_files import write_table
from sarbench.analysis.paper.checks import checks
from sarbench.analysis.paper.cluster import cluster
from sarbench.analysis.paper.costs import costs
from sarbench.analysis.paper.judgement import judgement, verdicts_table
from sarbench.analysis.paper.ladder import ladder
from sarbench.analysis.paper.overhead import overhead
from sarbench.analysis.paper.plates import plates
from sarbench.analysis.paper.programs import sequential_programs
from sarbench.analysis.paper.scope import Scope
from sarbench.analysis.paper.setting import setting
from sarbench.analysis.paper.typeset import typeset
from sarbench.analysis.results import Results
from sarbench.errors import UserError
from sarbench.files import write_atomically

PAPER_NAME, VERDICTS_NAME = "paper.pdf", "verdicts.csv"


def write_paper(results: Results) -> None:
    """The paper is about the folder's first device: its GPU, if it has one."""
    if not (devices := views.devices(results.measurements)):
        raise UserError(f"{results.folder} has no measurement to write a paper about")
    verdicts, scope = verdicts_table(results), Scope(results, devices[0])
    write_table(verdicts, results.folder / VERDICTS_NAME)
    facts = {
        "setting": setting(scope),
        "checks": checks(scope),
        "overhead": overhead(scope),
        "costs": costs(scope),
        "cluster": cluster(scope),
        "verdicts": judgement(scope.own(verdicts)),
        "programs": sequential_programs(scope),
        "ladder": ladder(results.ladder),
    }
    write_atomically(results.folder / PAPER_NAME, typeset(facts, plates(scope)))
