"""The runtime: one device, its default stream, and the switch between the two variants."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch

RECOMPILE_LIMIT = 10_000  # each shape counts as one, and the default is 8
# Inductor unrolls a sum of under 8 terms, and can then no longer fuse it with what makes the terms.
OPTIONS = {"unroll_reductions_threshold": 1}

device = torch.device("cpu")
_compiled = False


def open_device(kind: str, compiled: bool = False) -> None:
    global device, _compiled
    device, _compiled = torch.device(kind), compiled
    torch.empty(1, device=device)  # creates the context, or raises
    if compiled:
        config = torch._dynamo.config
        config.recompile_limit = config.accumulated_recompile_limit = RECOMPILE_LIMIT
        config.fail_on_recompile_limit_hit = True  # or it would carry on eagerly


def graph(function: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
    """`torch.compile`, in the compiled variant. The eager one never imports the compiler."""

    @cache
    def chosen() -> Any:
        if not _compiled:
            return function
        return torch.compile(function, fullgraph=True, dynamic=False, options=OPTIONS)

    return lambda *arguments: chosen()(*arguments)


def describe() -> dict[str, str]:
    if device.type == "cpu":
        return {"device": "CPU", "torch": torch.__version__}
    name = torch.cuda.get_device_name()
    return {"device": name, "torch": torch.__version__, "cuda": torch.version.cuda}


def upload(array: np.ndarray) -> torch.Tensor:
    return torch.tensor(np.ascontiguousarray(array), device=device)


def download(array: torch.Tensor) -> np.ndarray:
    return array.to("cpu", copy=True).numpy()


def wait(output: torch.Tensor) -> None:
    if output.is_cuda:
        torch.cuda.synchronize()


def evict(scratch: torch.Tensor) -> torch.Tensor:
    return scratch.add_(1)


def release() -> None:
    if device.type == "cuda":
        torch.backends.cuda.cufft_plan_cache.clear()
        torch.cuda.empty_cache()
