"""Config as users type it, and the plans that the presets make."""

import pytest

from sarbench.base.errors import UserError
from sarbench.problem.catalogue import find_workloads
from sarbench.study.config import load_config
from sarbench.study.planning import make_plan
from sarbench.study.schedule import Schedule
from sarbench.study.sweeps import Cases
from sarbench.workloads.sar import PROBLEMS


def plan_for(tmp_path, **keys):
    return make_plan(load_config({"out": tmp_path, "device": "cpu"} | keys))


def test_lists_and_letter_case_are_forgiven(tmp_path):
    clean = plan_for(tmp_path, preset="smoke", frameworks=["numpy"], problems=["detect", "echo"])
    typed = plan_for(tmp_path, preset="Smoke", frameworks="NumPy, ", problems="ECHO, detect")
    assert typed.run.jobs == clean.run.jobs
    assert [job.framework for job in clean.run.jobs] == ["openmp", "numpy"]


def test_a_variant_can_be_left_out_but_not_a_baseline_or_a_whole_framework(tmp_path):
    def variants(**keys):
        return list(plan_for(tmp_path, frameworks="pyopencl", **keys).run.jobs[1].variants)

    assert variants() == ["pyopencl/raw", "pyopencl/array"]
    assert variants(leave_out="PyOpenCL/Array") == ["pyopencl/raw"]
    with pytest.raises(UserError, match="names openmp/plain, which every ratio"):
        variants(leave_out="openmp/plain")
    with pytest.raises(UserError, match="names all of pyopencl"):
        variants(leave_out="pyopencl/raw, pyopencl/array")


def test_the_best_variant_of_a_style_runs_the_whole_sweep_and_on_request_every_mode(tmp_path):
    def cases(**preset):
        job = plan_for(tmp_path, frameworks="openmp", presets={"standard": preset}).run.jobs[0]
        return job.variants["openmp/plain"].cases, job.variants["openmp/tuned"].cases

    headline, swept = cases()
    assert swept == {"resident": headline["resident"]} != headline
    assert cases(swept_in_every_mode=True) == (headline, headline)


def test_the_check_with_the_most_to_do_gets_the_most_cores(tmp_path):
    plan = plan_for(tmp_path, frameworks="numpy", leave_out="openmp/tuned")
    fewer = plan.run.jobs[1].variants["numpy/array"].cases
    fewer.update({mode: keys[:1] for mode, keys in fewer.items()})
    checks = [job.record(0) for job in plan.run.runnable]
    assert [Schedule(plan).check_threads(record, 16) for record in checks] == [8, 4]
    assert [Schedule(plan).check_threads(record, 1) for record in checks] == [1, 1]


def test_keys_take_any_letter_case_and_numbers_may_be_a_comma_list():
    clean = {"sides": [32, 64], "extra": [{"problem": "echo", "side": 8, "intensity": 1}]}
    typed = {"Sides": "32, 64", "EXTRA": [{"Problem": "echo", "Side": 8, "Intensity": 1}]}
    assert load_config(
        {"Preset": "smoke", "DEVICE": "CPU", "Presets": {"Smoke": {"Sweeps": {"CPU": typed}}}}
    ) == load_config(
        {"preset": "smoke", "device": "cpu", "presets": {"smoke": {"sweeps": {"cpu": clean}}}}
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    file = tmp_path / "mine.yaml"
    file.write_text("preset: smoke\nframeworks: a, b\n", encoding=encoding, newline="\r\n")
    assert load_config({}, file) == load_config({"preset": "smoke", "frameworks": ["a", "b"]})


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"frameworks": "cuppy"}, "did you mean 'cupy'"),
        ({"problems": "coherance"}, "did you mean 'coherence'"),
        ({"preset": "smok"}, "did you mean 'smoke'"),
        ({"modes": "residnet"}, "did you mean 'resident'"),
        ({"framework": "numpy"}, "did you mean 'frameworks'"),
        ({"device": "cdua"}, "did you mean 'cuda'"),
        ({"presets": {"smoke": {"round": 3}}}, "presets.smoke: unknown key 'round': .* 'rounds'"),
        ({"data": "no such folder"}, "is not a folder"),
        ({"presets": {"standard": {"rounds": 1}}}, "presets.standard.rounds"),
    ],
)
def test_a_mistake_is_named(tmp_path, keys, complaint):
    with pytest.raises(UserError, match=complaint):
        plan_for(tmp_path, **keys)


@pytest.mark.parametrize(("preset", "largest"), [("standard", 4096), ("full", 8192)])
def test_gpu_sweeps_cover_the_sizes_and_every_knob(preset, largest):
    settings, catalogue = load_config({}).presets[preset], find_workloads()
    cases = Cases.on(
        "cuda", settings.sweeps["cuda"], catalogue, catalogue.chosen(["sar"]), []
    ).all.values()
    assert settings.rounds >= 5
    for problem in PROBLEMS.values():
        own = [case for case in cases if case.problem == problem.name]
        sizes = [case.size for case in own if "size" in case.sweeps]
        assert min(sizes) <= 256**2
        assert max(sizes) >= largest**2
        if problem.knob and not problem.pipeline:
            assert len({case.intensity for case in own if "intensity" in case.sweeps}) >= 3
