"""Form the image that the report shows, through the baseline framework's headline variant."""

import numpy as np

from sarbench.applying import apply_once
from sarbench.errors import UserError
from sarbench.files import atomic
from sarbench.plan import Plan
from sarbench.supervisor import Failure
from sarbench.workloads import PICTURED, PROBLEMS, picture, showcase


def take_picture(plan: Plan) -> None:
    assert plan.run.picture is not None
    job, trial = plan.run.jobs[0], showcase(plan.data)
    label = plan.frameworks[job.framework].headline(job.device).label
    if label not in job.variants:  # it was left out
        label = job.baseline
    try:
        with plan.worker(label, job.device) as worker:
            output = apply_once(worker, PROBLEMS[PICTURED], trial, plan.workspace.root)
    except Failure as failure:
        raise UserError(f"{label} could not form the report's image: {failure}") from failure
    shown = picture(PICTURED, trial, output)
    with atomic(plan.out / plan.run.picture) as partial:
        np.savez_compressed(partial, **vars(shown), variant=label, device=worker.device.name)
