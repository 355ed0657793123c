"""The MPIs that Farside is timed beside, and how to build and launch a program on each."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD_DIR", ROOT / "build")).resolve()
LAUNCH_SECONDS = 300


@dataclass(frozen=True)
class Mpi:
    name: str
    compiler: Path
    launcher: str

    def environment(self) -> dict[str, str]:
        """conda-forge's wrappers name a compiler of their own."""
        path = f"{self.compiler.parent}:{os.environ['PATH']}"
        return os.environ | {"PATH": path, "OMPI_CC": "cc", "OSHMEM_CC": "cc", "MPICH_CC": "cc"}

    def program(self, folder: str) -> Path:
        return BUILD / "bench" / folder / f"compare-{self.name}"

    def build(self, folder: str, sources: list[Path]) -> None:
        if not self.compiler.exists():
            sys.exit(f"{self.compiler} is missing; run scripts/install-deps test full")
        self.program(folder).parent.mkdir(parents=True, exist_ok=True)
        libraries = self.compiler.parents[1] / "lib"
        command = [self.compiler, "-O2", *sources, "-o", self.program(folder),
                   f"-Wl,-rpath,{libraries}"]
        subprocess.run([str(word) for word in command], env=self.environment(), check=True)


@dataclass(frozen=True)
class Contender:
    name: str
    mpi: Mpi
    settings: tuple[str, ...] = ()
    least_hosts: int = 1

    def command(self, hosts: int, program: list[str], seconds: int) -> list[str]:
        return [
            str(ROOT / "tests/testbed/launch"),
            *("--hosts", str(hosts), "--timeout", str(seconds)),
            *("--launcher", self.mpi.launcher, "--bind", *self.settings, *program),
        ]

    def launch(self, hosts: int, program: list[str], cases: list[str]) -> dict[str, str]:
        """What the program printed for the cases that it finished."""
        command = self.command(hosts, [*program, *cases], LAUNCH_SECONDS)
        result = subprocess.run(command, env=self.mpi.environment(), capture_output=True,
                                text=True, errors="replace")
        lines = (line.split() for line in result.stdout.splitlines())
        return {words[0]: words[1] for words in lines if len(words) == 2 and words[0] in cases}


OMPI4 = Mpi("openmpi4", Path("/usr/bin/mpicc.openmpi"), "openmpi")
OMPI5 = Mpi("openmpi5", ROOT / ".cache/openmpi/bin/mpicc", "prterun")
MPICH5 = Mpi("mpich5", ROOT / ".cache/mpich/bin/mpicc", "hydra")
ANY_UCX = ("OMPI_MCA_opal_common_ucx_tls=any", "OMPI_MCA_opal_common_ucx_devices=any")

PEERS = [
    Contender("openmpi4", OMPI4),
    Contender("openmpi4-pt2pt", OMPI4, ("OMPI_MCA_osc=sm,pt2pt",)),
    Contender("openmpi5", OMPI5),
    Contender("openmpi5-ucx", OMPI5, ("OMPI_MCA_osc=ucx", *ANY_UCX)),
    Contender("mpich5-ucx", MPICH5, ("MPIR_CVAR_CH4_NETMOD=ucx",)),
    Contender("mpich5-ofi", MPICH5, ("MPIR_CVAR_CH4_NETMOD=ofi",)),
]
