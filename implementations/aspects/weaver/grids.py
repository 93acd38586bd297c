"""A woven program's grid, which knows whether the host or the device has its values."""

from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from .devices import Device

Order = tuple[int, ...] | None  # of the axes on the device; None is their own


class Grid(NDArrayOperatorsMixin):
    """The host can use it as a NumPy array, which brings its values there."""

    __slots__ = ("device", "dtype", "host", "order", "shape", "there")

    def __init__(self, device: Device, shape: Any, dtype: Any) -> None:
        self.device, self.dtype = device, np.dtype(dtype)
        self.shape: tuple[int, ...] = (shape,) if isinstance(shape, int) else tuple(shape)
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
                self.there = self.device.upload(self.host.transpose(order) if order else self.host)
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

    def leave_device(self) -> np.ndarray:
        """The host's array, which may now be changed."""
        host, self.there = self.fetch(), None
        return host

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        view = self.fetch().view()
        view.flags.writeable = False  # a change through it would not reach the device
        return np.array(view, dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        given = options.get("out", ())
        if given:
            options["out"] = tuple(x.leave_device() if isinstance(x, Grid) else x for x in given)
        arrays = (np.asarray(x) if isinstance(x, Grid) else x for x in inputs)
        result = getattr(ufunc, method)(*arrays, **options)
        return given[0] if len(given) == 1 else result

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # NumPy's other protocols would hand out the host's memory
            raise AttributeError(name)
        return getattr(self.__array__(), name)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        return self.__array__()[index]

    def __setitem__(self, index: Any, values: Any) -> None:
        self.leave_device()[index] = values
