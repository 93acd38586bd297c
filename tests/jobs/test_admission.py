"""Which first calls of a case the variants make side by side."""

from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from sarbench.jobs.admission import Admission
from sarbench.records.record import Outcome, Record

MIB, GIB = 1 << 20, 1 << 30


@pytest.mark.parametrize(
    ("device", "memory", "footprint", "number", "seconds", "together"),
    [
        ("cuda", 8 * GIB, 16 * MIB, 1, None, False),
        ("cuda", 8 * GIB, 16 * MIB, 2, 1e-3, True),
        ("cuda", 80 * GIB, 256 * MIB, 1, None, True),
        ("cuda", 80 * GIB, 256 * MIB, 2, 1e-3, True),
        ("cuda", 8 * GIB, 256 * MIB, 2, 1e-3, False),
        ("cuda", 80 * GIB, 16 * MIB, 2, 0.1, False),
        ("cpu", 80 * GIB, 16 * MIB, 1, None, False),
        ("cpu", 80 * GIB, 16 * MIB, 2, 1e-3, True),
        ("cpu", 80 * GIB, 256 * MIB, 2, 1e-3, False),
    ],
)
def test_first_calls_overlap_only_where_time_and_memory_allow(
    tmp_path, device, memory, footprint, number, seconds, together
):
    case = SimpleNamespace(key="k", problem="p", footprint=footprint, is_small=footprint < 40 * MIB)
    run = SimpleNamespace(
        cases={device: {"k": case}},
        limits=SimpleNamespace(call_seconds=1, sample_seconds=0.01),
        machine=SimpleNamespace(devices={device: SimpleNamespace(memory_bytes=memory)}),
    )
    job = SimpleNamespace(device=device, baseline="base/plain", record="{}.json.gz".format)
    timed = {"mode": "resident", "samples": [seconds]}
    for earlier, fields in enumerate([{}, timed][:number]):
        now, outcome = datetime.now(UTC), Outcome(variant="toy/one", case="k", **fields)
        record = Record(started=now, finished=now, descriptions={}, outcomes=[outcome])
        record.write(tmp_path / job.record(earlier))
    admission = Admission(SimpleNamespace(run=run, out=tmp_path), job, number)
    assert admission.may_warm_together("toy/one", case, variants=6) == together
    assert not admission.may_warm_together("toy/unchecked", case, variants=6)
