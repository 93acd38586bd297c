"""`sarbench advise`, on the published tables of a simulated study and of the reference run."""

import re
import sys
from dataclasses import replace

import pytest
from simulated_studies import BOUND, EAGER, HOST, NATIVE, simulated_results
from support import run, sarbench, succeeded
from typer.testing import CliRunner

from sarbench.analysis.csv_files import write_table
from sarbench.analysis.wording import CAUSES
from sarbench.cli import app
from sarbench.errors import UserError

pytestmark = pytest.mark.xdist_group("advise")


def publish(results, folder):
    for name in "measurements", "tracing", "ceilings", "attribution":
        write_table(getattr(results, name), folder / f"{name}.csv")
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    results = simulated_results({"run": [BOUND, EAGER, HOST]})
    return publish(results, tmp_path_factory.mktemp("results"))


def advise(line, folder=None):
    arguments = ["advise", *line.split(), *(["--results", str(folder)] if folder else [])]
    output = CliRunner().invoke(app, arguments, catch_exceptions=False).output
    return output.replace("\N{NO-BREAK SPACE}", " ")


def order(output):
    return re.findall(r"^ *\d+ +(\S+)/", output, re.MULTILINE)


def test_the_number_of_calls_decides_whether_compiling_pays(folder):
    once, often = (advise(f"echo --calls {calls}", folder) for calls in (1, 100_000))
    assert order(once) == ["loops", "eager", "bound"]
    assert order(often) == ["bound", "eager", "loops"]
    assert "its main overhead is extra kernels" in often
    assert "Warning" not in once + often
    calls = int(re.search(r"bound.*mostly compiling; passes loops/only at (\d+) calls", once)[1])
    assert order(advise(f"echo --calls {calls - 1}", folder))[1:] == ["loops", "bound"]
    assert order(advise(f"echo --calls {calls}", folder))[1:] == ["bound", "loops"]


def test_data_on_the_host_favour_the_cpu(folder):
    question = "calibrate --size 3000x3000 --calls 1000000"
    assert order(advise(question, folder))[0] == "bound"
    on_host = advise(f"{question} --host", folder)
    assert order(on_host)[0] == "loops"
    assert "more on transfers" in on_host
    assert "Warning: start-up was measured on echo" in on_host
    assert order(advise(f"{question} --host --device CUDA", folder)) == ["bound", "eager"]


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ("--size 1e9", "size 1,000,000,000 is outside what was measured (65,536 to 67,108,864)"),
        ("--size 100", "size 100 is outside"),
        ("--intensity 9000", "intensity 9,000 is outside what was measured (1 to 4,096)"),
        ("--size 1e6 --intensity 100", "size and intensity were swept apart"),
    ],
)
def test_extrapolation_is_announced(folder, options, warning):
    assert f"Warning: extrapolated: {warning}" in advise(f"echo {options}", folder)


def test_a_size_between_two_measured_is_modelled_without_a_warning(folder):
    output = advise("echo --size 3000x3000", folder)
    assert "Warning" not in output
    # 9e6 samples of 16 terms at 1.1 times 0.8 ps each, and 41 microseconds around them.
    assert re.search(r"bound/only .* ~16[78] µs", output)


def test_failures_are_reported_and_names_stay_text(tmp_path):
    names = ["NA", "=1+1", "[red]<b>x:smile:"]
    results = simulated_results({"run": [*(replace(NATIVE, name=n) for n in names), EAGER, BOUND]})
    table = results.measurements
    table.loc[table["framework"] == "eager", "status"] = "crashed"
    table.loc[(table["framework"] == "bound") & (table["case_id"] == "8192/16"), "status"] = "wrong"
    output = advise("echo", publish(results, tmp_path))
    assert sorted(order(output)) == sorted([*names, "bound"])
    assert "not ranked, being crashed: eager/only" in output
    assert "wrong on 8192/16: bound/only" in output


def test_the_users_results_come_before_the_reference(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    publish(simulated_results({"run": [NATIVE]}), tmp_path / "results" / "local")
    assert order(advise("echo")) == ["native"]
    assert "From the reference run" in advise("coherence")


def test_the_reference_answers_in_any_folder(tmp_path):
    output = succeeded(sarbench("advise", "backproject", "--calls", "100000", cwd=tmp_path))
    assert order(output)[0] == "cuda"


def test_the_references_compressed_tables_give_the_reasons(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert CAUSES["extra_kernels"] in advise("coherence --size 6144x6144 --calls 100000")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("ehco", "did you mean 'echo'"),
        ("echo --size big", "give a count"),
        ("echo --size 0", "--size must be a whole number"),
        ("echo --size nan", "--size must be a whole number"),
        ("echo --size -2x-2", "--size must be a whole number"),
        ("echo --calls 0", "--calls must be a whole number"),
        ("echo --device tpu", "unknown device"),
        ("calibrate --intensity 3", "no intensity to set"),
        ("detect", "no resident times for detect"),
    ],
)
def test_a_bad_question_is_refused(folder, line, complaint):
    with pytest.raises(UserError, match=complaint):
        advise(line, folder)


@pytest.mark.parametrize(
    ("text", "complaint"), [(None, "not a result folder"), ("", "damaged"), ("a,b\n1,2", "damaged")]
)
def test_a_bad_folder_is_refused(tmp_path, text, complaint):
    if text is not None:
        (tmp_path / "measurements.csv").write_text(text)
    with pytest.raises(UserError, match=complaint):
        advise("echo", tmp_path)


def test_help_imports_no_analysis():
    check = "import sys, sarbench.cli; sys.exit('pandas' in sys.modules or 'numpy' in sys.modules)"
    succeeded(run(sys.executable, "-c", check))
