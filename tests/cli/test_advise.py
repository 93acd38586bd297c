"""`sarbench advise`, on the published tables of a simulated study and of the reference run."""

import re
import sys
from dataclasses import replace

import pandas as pd
import pytest
import simulated_studies
from made_up import made_up
from simulated_studies import BANDWIDTH, BOUND, EAGER, FLOPS, HOST, NATIVE, simulated_results
from support import run, sarbench, succeeded
from typer.testing import CliRunner

from sarbench.analysis.csv_files import write_table
from sarbench.analysis.wording import CAUSES, seconds
from sarbench.base.errors import UserError
from sarbench.cli.app import app
from sarbench.records.study import Study
from sarbench.workloads.sar import PROBLEMS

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


def described(folder, styles, *, prototypes=(), preset="standard", memory=1e12):
    """Adds the index of a study with these labels, whose files are Python's."""
    settings = {
        label: {"style": style, "prototype": label in prototypes, "files": {"a.py": ""}}
        for label, style in styles.items()
    }
    run, _ = made_up(settings, lambda *_: 1, device="gpu", kind="cuda")
    card = run.machine.devices["cuda"].model_copy(
        update={"memory_bytes": int(memory), "peak_bytes_per_second": BANDWIDTH}
    )
    machine = run.machine.model_copy(update={"devices": {"cuda": card}})
    Study(runs=[run.model_copy(update={"preset": preset, "machine": machine})]).write(folder)
    return folder


def call_of(label, output):
    """The seconds in the column `a call`."""
    row = re.search(rf"^\d=? +{label} .*", output, re.MULTILINE)[0]
    *_, (value, prefix) = re.findall(r"([\d.]+) (m|µ|)s  (?= *[a-z])", row)
    return float(value) * {"m": 1e-3, "µ": 1e-6, "": 1}[prefix]


def order(output):
    return re.findall(r"^ *\d+=? +(\S+)/", output, re.MULTILINE)


def test_the_number_of_calls_decides_whether_compiling_pays(folder):
    once, often = (advise(f"echo --calls {calls}", folder) for calls in (1, 100_000))
    assert order(once) == ["loops", "eager", "bound"]
    assert order(often) == ["bound", "eager", "loops"]
    assert "its main overhead is extra kernels" in often
    assert "Warning" not in once + often
    calls = int(re.search(r"bound.*mostly compiling; passes loops/only at (\d+) calls", once)[1])
    assert order(advise(f"echo --calls {calls - 1}", folder))[1:] == ["loops", "bound"]
    assert order(advise(f"echo --calls {calls}", folder))[1:] == ["bound", "loops"]
    assert "The CPU is enough: loops/only on cpu" in once
    assert "A GPU pays: loops/only on cpu" in often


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
    assert order(advise("echo --device cuda")) == ["native"]
    output = advise("coherence --device cuda --style kernel")
    assert "From the reference run" in output
    assert "results/local was not used, because it has no times of coherence" in output


def test_a_smoke_run_is_used_only_on_request_and_then_with_a_warning(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    local = publish(simulated_results({"run": [NATIVE]}), tmp_path / "results" / "local")
    described(local, {"native/only": "native"}, preset="smoke")
    output = advise("echo --device cuda --style native")
    assert "From the reference run" in output
    assert "results/local was not used, because it is a smoke run" in output
    assert "Warning: these times are of a smoke run" in advise("echo", local)


@pytest.mark.long
def test_the_reference_answers_in_any_folder(tmp_path):
    output = succeeded(sarbench("advise", "backproject", "--calls", "100000", cwd=tmp_path))
    assert "Soonest finished: cuda/tuned on cuda" in output
    assert not {"aspects", "pgas", "mpi_cuda"} & set(order(output))


@pytest.mark.long
def test_the_gpus_own_host_is_enough_for_one_small_call(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    output = advise("calibrate --size 256x256 --style array --python")
    assert order(output)[0] == "numpy"
    assert "The CPU is enough: numpy/array on cpu" in output
    assert "C++" not in output and "reference/cpu" not in output


def test_a_style_that_the_gpus_host_did_not_run_has_a_cpu_from_another_folder(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    output = advise("coherence --size 1024x1024 --calls 1e5 --style fused")
    assert re.search(r"From the reference run in \S+/cpu: .* as cpu", output)
    assert "A GPU pays" in output


def test_the_references_compressed_tables_give_the_reasons(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert CAUSES["extra_kernels"] in advise(
        "coherence --size 6144x6144 --calls 1e5 --style array --device cuda"
    )


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("ehco", "did you mean 'echo'"),
        ("echo --size big", "give a count"),
        ("echo --size 0", "--size must be a whole number"),
        ("echo --size nan", "--size must be a whole number"),
        ("echo --size -2x-2", "--size must be a whole number"),
        ("echo --calls 0", "--calls must be a whole number"),
        ("echo --calls 2.5", "--calls must be a whole number"),
        ("echo --calls inf", "--calls must be a whole number"),
        ("echo --device tpu", "unknown device"),
        ("echo --style arary", "did you mean 'array'"),
        ("echo --style kernel", "no time for echo in the styles asked for"),
        ("echo --gpu TPU", "name one of V100-32GB, "),
        ("echo --gpu bandwidth=900", "give at least bandwidth=GB/s,float64="),
        ("echo --gpu bandwith=900,float64=1", "did you mean 'bandwidth'"),
        ("echo --gpu bandwidth=9e11,float64=1", "not a positive number in the units"),
        ("echo --gpu bandwidth=nan,float64=0", "not a positive number in the units"),
        ("echo --gpu L4 --device cpu", "cannot go with --device cpu"),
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


def test_times_of_an_earlier_definition_are_called_so(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results, local = simulated_results({"run": [NATIVE]}), tmp_path / "results" / "local"
    assert "another definition of despeckle (revision 1," in advise(
        "despeckle", publish(results, local)
    )
    old = results.measurements
    new = simulated_results({"run": [BOUND]}).measurements
    new["case_id"] += f"/revision={PROBLEMS['despeckle'].revision}"
    results.measurements = pd.concat([old, new[new["problem"] == "despeckle"]])
    output = advise("despeckle", publish(results, local))
    assert order(output) == ["bound"]
    assert "definition" not in output


def test_one_untraced_size_is_scaled_with_the_work(tmp_path):
    table = simulated_results({"run": [NATIVE]}).measurements.query("size == 2048 * 2048")
    write_table(table, tmp_path / "measurements.csv")
    (measured,) = table.query("problem == 'calibrate' and mode == 'resident'")["seconds"]
    expected = seconds(16 * measured).replace("\N{NO-BREAK SPACE}", " ")
    assert f"~{expected}" in advise("calibrate --size 8192x8192", tmp_path)


def test_starts_are_warm_by_default_and_calls_are_queued_on_request(tmp_path, folder):
    results = simulated_results({"run": [BOUND, EAGER]})
    table = results.measurements
    warm = table.query("mode == 'cold'").assign(mode="warm_start", prepare_seconds=0)
    warm["seconds"] = warm["first_call_seconds"] + warm["framework"].map(
        {"bound": 0.1, "eager": 0.2}
    )
    queued = table.query("mode == 'resident'").assign(mode="queued")
    queued.loc[queued["framework"] == "eager", "seconds"] /= 100
    results.measurements = pd.concat([table, warm, queued])
    publish(results, tmp_path)
    assert order(advise("echo --cold-start", tmp_path)) == ["eager", "bound"]
    warm = advise("echo", tmp_path)
    assert order(warm) == ["bound", "eager"]
    assert "Start-up is with filled disk caches" in warm
    assert advise("echo --warm-start", tmp_path) == warm
    assert "No warm start was measured, so start-up is a first run's" in advise("echo", folder)
    with pytest.raises(UserError, match="no times in the mode warm_start"):
        advise("echo --warm-start", folder)
    assert order(advise("echo --calls 1e6", tmp_path)) == ["bound", "eager"]
    assert order(advise("echo --calls 1000000 --queued", tmp_path)) == ["eager", "bound"]
    with pytest.raises(UserError, match="no times in the mode queued"):
        advise("echo --queued", folder)


def test_a_disturbed_time_is_modelled_or_else_marked(tmp_path):
    results = simulated_results({"run": [BOUND, EAGER]})
    table = results.measurements
    spoilt = (table["framework"] == "bound") & (table["case_id"] == "4096/16")
    table["disturbed"] = spoilt | (table["framework"] == "eager")
    table.loc[spoilt, "seconds"] *= 1000
    output = advise("echo --size 4096x4096 --calls 1000000", publish(results, tmp_path))
    assert order(output) == ["bound", "eager"]
    assert re.search(r"eager/only .*\N{DOUBLE DAGGER}", output)
    assert not re.search(r"bound/only .*\N{DOUBLE DAGGER}", output)
    assert re.search(r"Warning: disturbed: .*: eager/only", output)


def test_each_frameworks_best_variant_is_ranked_within_its_style(tmp_path):
    toys = {
        "both/slow": (replace(EAGER, launch=99e-6), "array"),
        "both/quick": (EAGER, "array"),
        "both/raw": (BOUND, "binding"),
        "rival/only": (replace(EAGER, launch=40e-6), "array"),
        "ours/only": (NATIVE, "array"),
    }
    results = simulated_results({"run": [replace(toy, name=k) for k, (toy, _) in toys.items()]})
    for table in results.measurements, results.tracing, results.attribution:
        table[["framework", "variant"]] = table["framework"].str.split("/", expand=True)
    styles = {label: style for label, (_, style) in toys.items()}
    described(publish(results, tmp_path), styles, prototypes=["ours/only"])
    question = "echo --size 256x256 --calls 1e6"
    output = advise(question, tmp_path)
    ranked = re.findall(r"^(array|binding):|^(\d=?) +(\S+) +Python ", output, re.MULTILINE)
    assert [" ".join(line).strip() for line in ranked] == [
        *("array", "1 both/quick", "2 rival/only", "binding", "1 both/raw")
    ]
    assert "Soonest finished: both/raw" in output
    assert "Soonest finished: both/quick" in advise(f"{question} --style Array,fused", tmp_path)


@pytest.mark.parametrize(("reach", "positions"), [(1.02, ["1", "2"]), (1.3, ["1=", "1="])])
def test_overlapping_intervals_make_a_tie(tmp_path, reach, positions):
    slower = replace(NATIVE, name="slower", kernels=(1.5,), parent="native/only")
    results = simulated_results({"run": [NATIVE, slower]})
    table = results.measurements
    table["ci_low"], table["ci_high"] = table["seconds"] / reach, table["seconds"] * reach
    output = advise("echo --size 8192x8192 --calls 1e6", publish(results, tmp_path))
    assert re.findall(r"^(\d=?) ", output, re.MULTILINE) == positions
    assert ("level with slower/only" in output) == (reach > 1.1)
    total, low, high = re.search(r"([\d,]+) s +([\d,]+) s to ([\d,]+) s", output).groups()
    total, low, high = (float(each.replace(",", "")) for each in (total, low, high))
    assert (total / low, high / total) == pytest.approx((reach, reach), abs=0.01)


def test_work_that_cannot_fit_is_refused(tmp_path):
    publish(simulated_results({"run": [NATIVE]}), tmp_path)
    described(tmp_path, {"native/only": "native"}, memory=1e11)
    assert order(advise("calibrate --size 8e9", tmp_path)) == ["native"]
    with pytest.raises(UserError, match=r"cannot fit: gpu has 100.GB, .* take 108.GB"):
        advise("calibrate --size 9e9", tmp_path)
    with pytest.raises(UserError, match=r"cannot fit: L4 has 25.8.GB"):
        advise("calibrate --size 8e9 --gpu l4", tmp_path)
    # Its iterations pass over the same two arrays.
    assert order(advise("despeckle --size 8e9 --intensity 32", tmp_path)) == ["native"]


@pytest.mark.parametrize(
    "question", ["calibrate --size 8192x8192", "echo --intensity 4096", "echo --size 256x256"]
)
@pytest.mark.parametrize(("memory", "arithmetic"), [(1, 1), (4, 2)])
def test_another_card_is_predicted_as_if_it_were_simulated(
    tmp_path, monkeypatch, question, memory, arithmetic
):
    here = publish(simulated_results({"run": [NATIVE]}), tmp_path / "here")
    bandwidth, flops = BANDWIDTH / memory, FLOPS / arithmetic
    monkeypatch.setattr(simulated_studies, "BANDWIDTH", bandwidth)
    monkeypatch.setattr(simulated_studies, "FLOPS", flops)
    there = publish(simulated_results({"run": [NATIVE]}), tmp_path / "there")
    card = f"bandwidth={bandwidth / 1e9},float32={flops / 1e12},float64={flops / 2e12}"
    predicted = advise(f"{question} --gpu {card}", here)
    assert "PREDICTION for the GPU that you describe" in predicted
    assert re.search(r"native/only .* ~", predicted)
    truth = call_of("native/only", advise(question, there))
    assert call_of("native/only", predicted) == pytest.approx(truth, rel=0.2 * (memory > 1))


@pytest.mark.long
def test_slow_float64_costs_only_the_problem_that_uses_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(problem, teraflops):
        options = f"--device cuda --style native --gpu bandwidth=4800,float64={teraflops}"
        return call_of("cuda/plain", advise(f"{problem} --size 6144x6144 {options}"))

    assert call("echo", 0.5) == call("echo", 33)
    problem = PROBLEMS["backproject"]
    operations = 6144**2 * problem.intensity * problem.mix.float64
    assert call("backproject", 33) < operations / 0.5e12 < call("backproject", 0.5)
    output = advise("backproject --device cuda --style native --gpu RTX-4090")
    assert "float64, though its own may need far less: cuda/tuned\n" in output


def test_a_borrowed_start_up_is_not_blamed_on_compiling_and_decides_no_order(tmp_path):
    results = simulated_results({"run": [BOUND, EAGER]})
    table = results.measurements
    sibling = table.query("framework == 'bound' and mode != 'cold'").assign(variant="plain")
    sibling["seconds"] /= 2
    table = pd.concat([table, sibling])
    results.measurements = table.assign(ci_low=table["seconds"], ci_high=table["seconds"])
    output = advise("echo", publish(results, tmp_path))
    assert re.findall(r"^(\d=?) +(\S+)", output, re.MULTILINE) == [
        ("1=", "eager/only"),
        ("1=", "bound/plain"),
    ]
    assert "compiling" not in output
    assert "start-up is that of another variant of the framework: bound/plain" in output
