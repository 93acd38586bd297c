"""One small study of the distributed frameworks on CPUs, from its records to its predictions."""

import pytest
from support import refused, sarbench, skip_unless_required, snakemake, succeeded, tiny_config

from sarbench.analysis.results import Results
from sarbench.analysis.tables import views
from sarbench.frameworks.availability import assess
from sarbench.frameworks.discovery import discover

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("distributed study")]

HAND, LAYER = "mpi_cuda/explicit", "pgas/arrays"
SIDE = 48


@pytest.fixture(scope="module")
def results(tmp_path_factory, machine):
    if obstacle := assess(discover()["pgas"], "cpu", machine).obstacle:
        skip_unless_required(obstacle)
    folder = tmp_path_factory.mktemp("distributed")
    preset = {
        "rounds": 2,
        "cold_problems": [],
        "traces": True,
        "limits": {"sample_seconds": 0.001, "call_seconds": 5, "timeout_seconds": 120}
        | {"quiet_margin": 0},  # tests share the machine
        "sweeps": {"cpu": {"sides": [SIDE], "anchor": SIDE, "ranks": [2]}},
    }
    keys = {"problems": "coherence,despeckle,backproject", "modes": "resident,end_to_end"}
    file = tiny_config(
        folder / "c.json", frameworks="mpi_cuda,pgas", presets={"tiny": preset}, **keys
    )
    succeeded(snakemake(file))
    return Results(folder / "out")


def test_every_case_has_a_ratio_and_says_where_its_ranks_ran(results):
    table = results.measurements
    assert set(table["status"]) == {"ok"}
    divided = table[table["case_id"].str.endswith("/ranks=2")]
    assert len(divided) == 2 * 3 * 2
    assert (divided["ratio"] > 0).all()
    assert divided["places"].str.fullmatch("CPU cores? .*; CPU cores? .*").all()


def test_the_bytes_between_ranks_are_counted(results):
    rows = views.labelled(results.ranks).query("ranks == 2")
    moved = rows.set_index(["label", "mode", "problem"])["message_bytes"]
    # Two rows of four sums each way; and in each of two iterations three rows and two numbers each.
    halos = {"backproject": 0, "coherence": 4 * SIDE * 16, "despeckle": 2 * (3 * SIDE * 4 + 2 * 16)}
    assert moved[HAND]["resident"].to_dict() == halos
    half_in_and_out = SIDE * SIDE // 2 * (8 + 8 + 4)
    assert moved[HAND, "end_to_end", "coherence"] == halos["coherence"] + half_in_and_out
    assert (moved[LAYER] <= moved[HAND]).all()
    # The input's halo is still valid from the call before.
    assert moved[LAYER, "resident", "despeckle"] == halos["despeckle"] - 2 * SIDE * 4


def test_the_global_arrays_take_at_most_half_the_code(results):
    sizes = views.labelled(results.effort).set_index("label")[["lines", "tokens"]]
    assert (sizes.loc[LAYER] <= sizes.loc[HAND] / 2).all(), sizes


def test_communication_is_a_cause_only_on_several_ranks(results):
    causes = results.attribution.query("cause == 'communication'")
    assert (causes["seconds"] > 0).tolist() == causes["case_id"].str.contains("ranks=").tolist()


def test_the_report_says_that_ranks_used_the_cpu(results):
    page = (results.folder / "report.html").read_text()
    assert "Ranks used the CPU: " in page
    assert "Speed-up over one GPU" not in page
    assert "Predictions for mixes of devices" in page


def test_the_command_labels_its_predictions_and_takes_a_link(results):
    command = "telescope", "despeckle", "--results", results.folder
    text = succeeded(sarbench(*command, "--cpus", "4", "--latency", "1e6", "--bandwidth", "12.5"))
    assert text.startswith("Predictions, not measurements: despeckle")
    assert "The link, as stated: 1.00" in text
    assert "No GPU was measured" in text
    assert {line[:6] for line in text.splitlines() if "best" in line} == {"1 CPU "}
    assert "--latency must be above 0" in refused(sarbench(*command, "--latency", "0"))
