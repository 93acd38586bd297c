"""The tracers, the meters, and the studies that test the method, as far as a CPU shows them."""

import ctypes
import json
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from support import skip_unless_required, snakemake, succeeded, tiny_config

from sarbench.analysis.csv_files import read_table
from sarbench.analysis.results import Results
from sarbench.availability import assess
from sarbench.discovery import discover, variants_on
from sarbench.environment import Workspace
from sarbench.toolchain import BuildError, build, find_toolkit
from sarbench.tracing import job
from sarbench.tracing.libraries import build_tracers
from sarbench.tracing.meters import watts
from sarbench.validation import PLANTED

pytestmark = pytest.mark.xdist_group("tracing")


def test_the_cuda_tracer_and_the_planted_variants_compile(machine):
    try:
        find_toolkit()
    except BuildError as error:
        skip_unless_required(str(error))
    gpu = machine.devices["cpu"].model_copy(update={"kind": "cuda", "architecture": "sm_90"})
    libraries = Workspace.of_user().libraries
    assert hasattr(ctypes.CDLL(build_tracers(gpu, libraries)["cupti"]), "sarbench_trace_start")
    planted = variants_on(discover(PLANTED), "cuda")["planted_cuda/control"]
    assert hasattr(ctypes.CDLL(str(build(planted, "sm_90", libraries))), "prepare_calibrate")


def test_power_is_read_between_the_counters_ticks():
    # 300 W, on a counter that moves each 0.1 s and is read each 0.02 s.
    readings = [(n / 50, 30.0 * (n // 5)) for n in range(50)]
    assert watts(readings, 0.03, 0.47) == pytest.approx(300)
    assert watts(readings, 0.03, 0.17) is None
    assert watts([(time, None) for time, _ in readings], 0, 1) is None


@pytest.mark.parametrize(
    ("label", "metered"), [("cuda/plain", True), ("cupy/array", True), ("cupy/raw", False)]
)
def test_the_baseline_is_metered_on_every_problem_as_a_headline_is(monkeypatch, label, metered):
    monkeypatch.setattr(job, "gpu_memory_used", lambda _: 1000)
    worker = Mock(variant=variants_on(discover(), "cuda")[label], running=True)
    tracing = SimpleNamespace(device=None, idle_bytes=0)
    assert job.Tracing._is_empty(tracing, worker, SimpleNamespace(footprint=100)) == metered
    assert worker.stop.called == metered


@pytest.fixture(scope="module")
def validated(machine, tmp_path_factory):
    if obstacle := assess(discover()["pyopencl"], "cpu", machine).obstacle:
        skip_unless_required(obstacle)
    path = tiny_config(tmp_path_factory.mktemp("validated") / "c.json", frameworks="pyopencl")
    config = json.loads(path.read_text())
    tiny = config["presets"]["tiny"] | {"traces": True}
    config["presets"] = dict.fromkeys(["tiny", "planted"], tiny) | {"twin": {"rounds": 2}}
    path.write_text(json.dumps(config))
    succeeded(snakemake(path, "validate"))
    return path.parent / "out"


def test_opencl_is_traced_without_the_variants_help(validated):
    seen = Results(validated / "validation/planted").tracing.set_index("variant")
    assert set(seen["status"]) == {"ok"}
    counts = seen.loc[["control", "extra_kernels", "transfer"], ["kernels", "transfer_bytes"]]
    assert counts.to_numpy().tolist() == [[1, 0], [2, 0], [1, 32 * 32 * 4]]
    assert seen.loc["control", "unseen"] == "extra_kernels"


def test_validate_judges_each_planted_overhead_that_a_cpu_shows_and_the_twin(validated):
    table = read_table(validated / "validation.csv")
    planted = table.loc[table["check"] == "planted", "subject"].str.extract(r"/(\w+):")[0]
    assert set(planted) == {"host", "hidden", "transfer", "kernel_quality"}
    assert table.loc[table["check"] == "twin", "subject"].str.contains("cover 1").sum() == 1
