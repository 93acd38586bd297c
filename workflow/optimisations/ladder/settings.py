"""One way to build and launch a kernel. kernels/lanes.cl explains the switches."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Self

from sarbench.contract import kernel_folder

WIDEST = 16  # of OpenCL's vectors
FEW_THREADS = 32  # for each compute unit, without multithreading: one warp of an NVIDIA GPU
OFF = {"threads": 0, "private": 0, "tile": 0, "across": 1, "along": 1, "native": 0}


@dataclass(frozen=True)
class Setting:
    """The defaults are for a run that was not tuned."""

    threads: int = 1
    private: int = 1
    tile: int = 64
    across: int = 4
    along: int = 4
    native: int = 1
    group: int = 64

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(**{name: int(value) for name, value in (p.split("=") for p in text.split())})

    def __str__(self) -> str:
        return " ".join(f"{name}={value}" for name, value in asdict(self).items())

    def uses(self, switch: str) -> bool:
        return getattr(self, switch) != OFF[switch]

    def within(self, switches: Mapping[str, bool]) -> Self:
        """With the switches that are false turned off."""
        setting = replace(self, **{name: OFF[name] for name, on in switches.items() if not on})
        return setting if setting.threads else replace(setting, group=FEW_THREADS)

    def source(self, problem: str) -> str:
        """The group's size is not in it, so that all sizes share one build."""
        values = {name: getattr(self, name) for name in OFF} | {"lanes": self.across * self.along}
        defines = "".join(f"#define {name.upper()} {value}\n" for name, value in values.items())
        files = (kernel_folder() / f"{name}.cl" for name in ("lanes", problem))
        return defines + "".join(path.read_text() for path in files)

    def work_items(self, outputs: int, compute_units: int) -> int:
        groups = -(-outputs // (self.across * self.group)) if self.threads else compute_units
        return groups * self.group
