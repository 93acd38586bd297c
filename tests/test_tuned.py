"""What the hand-tuned variants are held to: no faster rival, and the benchmark's targets."""

from types import SimpleNamespace

import pandas as pd
import pytest
from made_up import made_up, stored

from sarbench.analysis.results import Results
from sarbench.paths import STUDY


def tuned_checks(folder, tuned, times):
    """`times` has the tuned variant's seconds and its rival's, by problem."""

    def time(label, problem, job, _):
        drift = 3 if job == "rival" else 1  # the machine is slower all through that job
        return drift * dict(zip((tuned, "rival/fast"), times[problem], strict=True)).get(label, 1)

    variants = {tuned: {}, "rival/fast": {}}
    results = Results(stored(folder, made_up(variants, time, problems=tuple(times))))
    checks = results.validation.query("check == 'tuned'")
    return list(zip(checks["found"], checks["passed"], strict=True))


@pytest.mark.parametrize(
    ("tuned", "detect", "verdict"),
    [
        ("cuda/tuned", (0.104, 0.1), ("104% (rival/fast on detect)", True)),
        ("cuda/tuned", (0.106, 0.1), ("106% (rival/fast on detect)", False)),
        ("cuda/tuned", (99e-6, 1e-6), ("50% (rival/fast on echo)", True)),
        ("openmp/tuned", (0.2, 0.1), ("50% (rival/fast on echo)", True)),
    ],
)
def test_the_fastest_rival_is_found_on_the_cases_that_count(tmp_path, tuned, detect, verdict):
    assert tuned_checks(tmp_path, tuned, {"echo": (0.1, 0.2), "detect": detect}) == [verdict]


def test_a_run_with_no_tuned_variant_claims_nothing(tmp_path):
    assert tuned_checks(tmp_path, "other/tuned", {"echo": (0.2, 0.1)}) == []


@pytest.fixture
def judge(monkeypatch):
    """Judges a run in which each case takes 1 s for 2e12 of work and 0.8e12 bytes, but for those
    that `seconds` names. A case with no time failed its check.
    """
    monkeypatch.syspath_prepend(STUDY / "benchmarks")
    from tuned_cases import CASES
    from tuned_targets import judged

    def judge(seconds):
        rows = [("cuda/tuned", name, seconds.get(name, 1)) for name in CASES]
        rows += [("cufft/bare", "compress", 0.5)]
        rows += [("peer/mode", "beside a peer", time) for time in (None, 4, 8)]
        times = pd.DataFrame(rows, columns=["label", "case", "seconds"])
        times["problem"] = [CASES[name].problem for name in times["case"]]
        times["ser_db"] = times["seconds"].notna() * 50 + 40
        ceilings = SimpleNamespace(bytes_per_second=1e12, special_per_second=8e12)
        table = judged(times.assign(work=2e12, bytes=0.8e12), ceilings)
        return {row.measure: (round(row.found, 6), row.met) for row in table.itertuples()}

    return judge


def test_each_target_is_judged_against_its_own_ceiling(judge):
    found = judge({"coherence 21": 2})
    assert found["backproject, Gbp/s"] == (2000, True)
    assert found["backproject, times the peer's fastest accurate mode"] == (4, True)
    assert found["calibrate, % of copy bandwidth"] == (80, False)
    assert found["despeckle, % of copy bandwidth"] == (80, True)
    assert found["coherence 21, times coherence 5"] == (2, True)
    assert found["compress, % over the bare cuFFT call"] == (100, False)
    assert found["echo 4096, % of the special-function limit"] == (50, False)


def test_one_geometry_that_fails_its_check_misses_the_targets_over_all_of_them(judge):
    found = judge({"look at 45": None})
    assert not found["backproject at the slowest look direction, Gbp/s"][1]
    assert found["backproject in the worst geometry, dB"] == (40, False)
