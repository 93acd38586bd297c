"""The runtime: Triton has no arrays, so memory and the stream are PyTorch's."""

import numpy as np
import torch
import triton


def open_device(device: str) -> None:
    torch.cuda.set_device(0)
    triton.runtime.driver.active.get_current_target()


def describe() -> dict[str, str]:
    return {
        "device": torch.cuda.get_device_name(),
        "triton": triton.__version__,
        "torch": torch.__version__,
        "cuda": torch.version.cuda,
    }


def upload(array: np.ndarray) -> torch.Tensor:
    return torch.tensor(np.ascontiguousarray(array), device="cuda")


def download(array: torch.Tensor) -> np.ndarray:
    return array.cpu().numpy()


def wait(output: torch.Tensor) -> None:
    torch.cuda.current_stream().synchronize()


def evict(scratch: torch.Tensor) -> torch.Tensor:
    return scratch.fill_(1)


def release() -> None:
    torch.backends.cuda.cufft_plan_cache.clear()
    torch.cuda.empty_cache()
