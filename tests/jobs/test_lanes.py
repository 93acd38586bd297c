"""How a check's work is shared among its lanes."""

from itertools import groupby, zip_longest

from sarbench.jobs.lanes import Lanes

TASKS = {"a": "123456", "b": "123456", "c": "12"}


def in_step(count):
    """What each lane does, if all tasks take equally long."""
    lanes = Lanes(TASKS)
    steps = list(zip_longest(*(lanes.lane() for _ in range(count))))
    return [[step for step in lane if step] for lane in zip(*steps, strict=True)]


def test_one_lane_keeps_the_order():
    assert in_step(1) == [[(label, task) for label, own in TASKS.items() for task in own]]


def test_every_task_is_done_once_with_few_changes_of_worker():
    lanes = in_step(3)
    assert sorted(step for lane in lanes for step in lane) == in_step(1)[0]
    workers = [[label for label, _ in groupby(lane, lambda step: step[0])] for lane in lanes]
    assert [own[0] for own in workers] == list(TASKS) and sum(map(len, workers)) <= 5
    assert max(map(len, lanes)) == 5


def test_variants_that_start_together_start_at_different_tasks():
    assert [lane[0] for lane in in_step(2)] == [("a", "1"), ("b", "2")]
