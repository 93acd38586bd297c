"""A woven program's grid, which knows whether the host or the device has its values."""

from typing import Any

import numpy as np

from .devices import Device

Order = tuple[int, ...] | None  # of the axes on the device; None is their own


class Grid:
    """To the host it is an array that can be indexed, and passed to NumPy's functions."""

    __slots__ = ("device", "dtype", "host", "order", "shape", "there")

    def __init__(self, device: Device, shape: tuple[int, ...], dtype: Any) -> None:
        self.device, self.shape, self.dtype = device, tuple(shape), np.dtype(dtype)
        self.order: Order = None
        # Each copy is either up to date, or None.
        self.host: np.ndarray | None = None
        self.there: Any = None

    @classmethod
    def on_host(cls, device: Device, array: np.ndarray) -> "Grid":
        grid = cls(device, array.shape, array.dtype)
        grid.host = array
        return grid

    @classmethod
    def on_device(cls, device: Device, array: Any) -> "Grid":
        """Around one of the device's own arrays, with no copy."""
        grid = cls(device, array.shape, array.dtype)
        grid.there = array
        return grid

    def send(self, order: Order = None) -> Any:
        """The device's array. If that must be made, its axes are in `order`."""
        if self.there is None:
            self.order = order
            if self.host is not None:
                self.there = self.device.upload(self.host.transpose(order))
            else:
                shape = tuple(self.shape[axis] for axis in order) if order else self.shape
                self.there = self.device.empty(shape, self.dtype)
        return self.there

    def copy(self) -> np.ndarray:
        """Its values, in a new array of the host's."""
        if self.host is not None:
            return self.host.copy()
        if self.there is None:
            return np.empty(self.shape, self.dtype)
        stored = self.device.download(self.there)
        return (
            np.ascontiguousarray(stored.transpose(np.argsort(self.order))) if self.order else stored
        )

    def fetch(self) -> np.ndarray:
        if self.host is None:
            self.host = self.copy()
        return self.host

    def leave_device(self) -> None:
        self.fetch()
        self.there = None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        view = self.fetch().view()
        view.flags.writeable = False  # a change through it would not reach the device
        return np.array(view, dtype, copy=copy)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        return self.__array__()[index]

    def __setitem__(self, index: Any, values: Any) -> None:
        self.leave_device()
        self.fetch()[index] = values
