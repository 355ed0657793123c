"""A launch of the grid's program that times one cell when asked, and sleeps meanwhile.

A virtual machine's speed changes within seconds, and so does the distance between its cores. Jobs
that take turns cell by cell meet each cell in much the same state of the machine.
"""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import IO

from peers import BUILD, Contender

RANKS = 2
JOB_SECONDS = 3600  # It sleeps for most of that, and the program ends a cell that hangs.
ENDING_SECONDS = 10
WARMING_CELL = "put,replace,byte,contiguous,1,1,fence,1,unused"


@dataclass(frozen=True)
class Setting:
    flavor: str
    level: str = "single"
    hosts: int = 1


@contextmanager
def launched(contender: Contender, setting: Setting) -> Iterator[tuple[list[IO[bytes]], IO[str]]]:
    """The pipes from which the ranks read their cells, and what the job prints."""
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        paths = [f"{folder}/{rank}" for rank in range(RANKS)]
        for path in paths:
            os.mkfifo(path)
        # A pipe that is open for reading too neither waits for its rank, nor breaks with it.
        pipes: list[IO[bytes]] = [open(path, "r+b", buffering=0) for path in paths]
        program = [str(contender.mpi.program("grid")), setting.flavor, setting.level]
        with subprocess.Popen(
            contender.command(setting.hosts, [*program, "--from", folder], JOB_SECONDS),
            env=contender.mpi.environment(), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL, text=True, errors="replace",
        ) as process:
            assert process.stdout is not None
            try:
                yield pipes, process.stdout
            finally:
                for pipe in pipes:
                    pipe.close()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(ENDING_SECONDS)
                process.terminate()


class Job(ExitStack):
    """After a cell that crashes or hangs, the next gets another launch."""

    def __init__(self, contender: Contender, setting: Setting) -> None:
        super().__init__()
        self.contender, self.setting = contender, setting
        self.ends: tuple[list[IO[bytes]], IO[str]] | None = None
        self.can_start = True

    def ask(self, cell: str) -> float | None:
        assert self.ends is not None
        pipes, output = self.ends
        for pipe in pipes:
            pipe.write(f"{cell}\n".encode())
        for words in map(str.split, output):
            if len(words) == 2 and words[0] == cell:
                return None if words[1] == "wrong" else float(words[1])
        self.ends = None
        self.close()
        return None

    def start(self) -> None:
        if self.ends is None and self.can_start:
            self.ends = self.enter_context(launched(self.contender, self.setting))
            self.ask(WARMING_CELL)
            self.can_start = self.ends is not None

    def time(self, cell: str) -> float | None:
        """Nanoseconds, unless the cell has failed."""
        self.start()
        return self.ask(cell) if self.can_start else None
