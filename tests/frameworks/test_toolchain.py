"""How a native variant's library is made, and what it shows to the process that loads it."""

from concurrent.futures import ThreadPoolExecutor

from support import run, succeeded

from sarbench.frameworks.discovery import discover
from sarbench.frameworks.toolchain import build, build_tool
from sarbench.runner.environment import Workspace


def test_a_library_exports_only_its_interface(machine):
    """Otherwise OpenMP's arrays come from CUDA's pool, if that library was loaded first."""
    variant, cpu = discover()["openmp"].headline("cpu"), machine.devices["cpu"]
    library = build(variant, cpu.architecture, Workspace.of_user().libraries)
    symbols = succeeded(run("nm", "-D", "--defined-only", library)).split()[2::3]
    assert {"sarbench_call", "prepare_calibrate"} <= set(symbols)
    assert [name for name in symbols if not name.startswith(("sarbench_", "prepare_"))] == []


def test_jobs_that_want_one_library_at_once_all_get_the_same_file(tmp_path):
    """A check may need the baseline while its build runs, and a checksum follows either job."""
    source = tmp_path / "source" / "tool.cpp"
    source.parent.mkdir()
    source.write_text("int answer() { return 1; }")

    def file_built(_):
        status = build_tool(source, "", tmp_path / "libraries").stat()
        return status.st_ino, status.st_mtime_ns

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(file_built, range(4)))) == 1
