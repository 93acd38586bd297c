"""Appending to a list is sequential. So the marks are counted, and then each place in the list
looks up its own pixel by those counts.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ..weaver.language import Program
from .grids import Image

Sums = Annotated[NDArray[np.float32], "rows", "columns", 2]  # the ring's width; its sides alone
Marks = Annotated[NDArray[np.bool_], "rows", "columns"]
Counts = Annotated[NDArray[np.int32], "rows", "runs"]
Starts = Annotated[NDArray[np.int32], "rows"]
Total = Annotated[NDArray[np.int32], 1]
Indices = Annotated[NDArray[np.int64], "detections"]

RUN = 32  # pixels of a row that are counted together
HALVINGS = 31  # enough to search any number of rows


def span(at: int, reach: int, length: int) -> int:
    """How many of the positions within `reach` of `at` lie inside the image."""
    return min(at + reach, length - 1) - max(at - reach, 0) + 1


@dataclass
class Detect(Program):
    guard: int
    reach: int
    factor: np.float32

    def run(self, image: Image) -> Indices:
        rows, columns = image.shape
        sums, marks = self.empty((rows, columns, 2), np.float32), self.empty(image.shape, np.bool_)
        self.along_rows(image, sums)
        self.along_columns(image, sums, marks)
        counts = self.empty((rows, -(-columns // RUN)), np.int32)
        in_row, starts = self.empty((rows,), np.int32), self.empty((rows,), np.int32)
        total = self.empty((1,), np.int32)
        self.count_runs(marks, counts)
        self.count_rows(counts, in_row)
        self.add_up(in_row, starts, total)
        indices = self.empty((int(total[0]),), np.int64)
        self.locate(marks, counts, starts, indices)
        return indices

    def along_rows(self, image: Image, sums: Sums) -> None:
        rows, columns = image.shape
        for row in range(rows):
            for column in range(columns):
                middle = sides = np.float32(0)
                for c in range(max(column - self.reach, 0), min(column + self.reach + 1, columns)):
                    cell = image[row, c]
                    if abs(c - column) > self.guard:
                        sides += cell
                    else:
                        middle += cell
                sums[row, column, 0], sums[row, column, 1] = middle + sides, sides

    def along_columns(self, image: Image, sums: Sums, marks: Marks) -> None:
        rows, columns = image.shape
        guard, reach = self.guard, self.reach
        for row in range(rows):
            for column in range(columns):
                ring = np.float32(0)
                for r in range(max(row - reach, 0), min(row + reach + 1, rows)):
                    ring += sums[r, column, 0 if abs(r - row) > guard else 1]
                cells = span(row, reach, rows) * span(column, reach, columns)
                cells -= span(row, guard, rows) * span(column, guard, columns)
                marks[row, column] = cells > 0 and image[row, column] > self.factor * (ring / cells)

    def count_runs(self, marks: Marks, counts: Counts) -> None:
        rows, columns = marks.shape
        for row in range(rows):
            for run in range(counts.shape[1]):
                count = 0
                for c in range(RUN * run, min(RUN * run + RUN, columns)):
                    count += int(marks[row, c])
                counts[row, run] = count

    def count_rows(self, counts: Counts, in_row: Starts) -> None:
        for line in range(len(counts)):
            count = 0
            for r in range(counts.shape[1]):
                count += int(counts[line, r])
            in_row[line] = count

    def add_up(self, in_row: Starts, starts: Starts, total: Total) -> None:
        count = 0
        for r in range(len(in_row)):
            starts[r] = count
            count += int(in_row[r])
        total[0] = count

    def locate(self, marks: Marks, counts: Counts, starts: Starts, indices: Indices) -> None:
        rows, columns = marks.shape
        for detection in range(len(indices)):
            row, beyond = 0, rows
            for _halving in range(HALVINGS):
                middle = row + (beyond - row) // 2
                if starts[middle] <= detection:
                    row = middle
                else:
                    beyond = middle
            seen, run, before = int(starts[row]), 0, int(starts[row])
            for r in range(counts.shape[1]):
                seen += int(counts[row, r])
                if seen <= detection:
                    run, before = r + 1, seen
            column = RUN * run
            for c in range(RUN * run, min(RUN * run + RUN, columns)):
                before += int(marks[row, c])
                column += int(before <= detection)
            indices[detection] = np.int64(row) * columns + column
