"""Starting or joining the processes of one `evaluate`, by Lightning's cluster environments."""

import os
import socket
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from subprocess import Popen
from typing import Any

import cv2
import torch
from lightning_fabric.plugins import environments
from torch.distributed import DistError, PrefixStore, Store, TCPStore

from lightning_vos.errors import InputError
from lightning_vos.evaluation.scoring import usable_cores
from lightning_vos.evaluation.team import PATIENCE, DismissedError, Follower, Leader, TeamError
from lightning_vos.tracking.config import on_device

MOST_DEVICES = 256
_LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Cluster:
    """Where this process stands among `devices` on each of `nodes`."""

    environment: environments.ClusterEnvironment
    devices: int
    nodes: int

    @property
    def size(self) -> int:
        return self.environment.world_size()

    @property
    def rank(self) -> int:
        return self.environment.global_rank()

    def threads(self) -> int:
        """This process's share of the cores, unless `OMP_NUM_THREADS` says."""
        if "OMP_NUM_THREADS" in os.environ:
            return torch.get_num_threads()
        if isinstance(self.environment, environments.SLURMEnvironment):  # It has shared them out already.
            return min(int(os.environ.get("SLURM_CPUS_PER_TASK", 1)), usable_cores())
        return max(usable_cores() // self.devices, 1)

    def on_own_device(self, config: dict[str, Any]) -> dict[str, Any]:
        """A tracker's config with this process's GPU wherever it leaves the choice open. Processes may share one."""
        gpus = torch.cuda.device_count()
        return on_device(config, f"cuda:{self.environment.local_rank() % gpus}", ("auto", "cuda")) if gpus else config


def find_cluster(devices: int | None = None, nodes: int | None = None) -> Cluster:
    """Under `torchrun` or `srun` the counts are theirs, and any that are given must agree."""
    environment: environments.ClusterEnvironment
    if environments.TorchElasticEnvironment.detect():
        environment, launcher, local = environments.TorchElasticEnvironment(), "torchrun", "LOCAL_WORLD_SIZE"
    elif int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1:  # A batch script has SLURM_NTASKS too, and is one process.
        if "SLURM_NTASKS_PER_NODE" not in os.environ:
            raise InputError("srun: give --ntasks-per-node, and not --ntasks")
        environment, launcher, local = environments.SLURMEnvironment(), "srun", "SLURM_NTASKS_PER_NODE"
    else:
        return _own_cluster(1 if devices is None else devices, 1 if nodes is None else nodes)
    started = int(os.environ[local])
    found = Cluster(environment, started, -(-environment.world_size() // started))
    for flag, given, real in (("--devices", devices, found.devices), ("--num-nodes", nodes, found.nodes)):
        if given not in (None, real):
            raise InputError(f"{flag} {given}: {launcher} has started {real}; leave the flag out")
    return found


def _own_cluster(devices: int, nodes: int) -> Cluster:
    if not 1 <= devices <= MOST_DEVICES:
        raise InputError(f"--devices {devices}: expected 1 to {MOST_DEVICES} processes on each node")
    if nodes < 1:
        raise InputError(f"--num-nodes {nodes}: expected at least 1")
    if nodes > 1 and not {"MASTER_ADDR", "MASTER_PORT", "NODE_RANK"} <= os.environ.keys():
        raise InputError(f"--num-nodes {nodes}: use srun or torchrun, or set MASTER_ADDR, MASTER_PORT and NODE_RANK")
    environment = environments.LightningEnvironment()
    node = environment.node_rank() if nodes > 1 else 0
    if not 0 <= node < nodes:
        raise InputError(f"NODE_RANK={node}: expected 0 to {nodes - 1}")
    environment.set_world_size(devices * nodes)
    environment.set_global_rank(node * devices + environment.local_rank())
    return Cluster(environment, devices, nodes)


@contextmanager
def joined(cluster: Cluster) -> Iterator[Leader | Follower]:
    """This process's part, with the others launched if no one else does that. Only the first reports a failure."""
    threads = cluster.threads()
    torch.set_num_threads(threads)
    cv2.setNumThreads(threads)
    store, children = _connect(cluster), _launch(cluster, threads)
    try:
        if cluster.rank == 0:
            leader = Leader(store, cluster.size, children)
            try:
                yield leader
            finally:
                leader.close()
        else:
            with _reporting(Follower(store, cluster.rank, cluster.size, children)) as follower:
                yield follower
    except TeamError as error:
        raise InputError(f"{error}; finished sequences are kept, and the same command resumes") from None
    except DistError:
        if cluster.rank > 1:  # One line is enough.
            raise SystemExit(2) from None
        raise InputError(
            "the first process is gone; finished sequences are kept, and the same command resumes"
        ) from None


@contextmanager
def _reporting(follower: Follower) -> Iterator[Follower]:
    """Ends without an error once the first process knows of it: `torchrun` would kill that one before it spoke."""
    place = f"process {follower.rank} on {socket.gethostname()}"
    try:
        with suppress(DismissedError):
            yield follower
            follower.send("done")
    except KeyboardInterrupt:
        follower.send("error", f"{place} was interrupted")
    except (InputError, OSError) as error:
        follower.send("error", f"{place}: {error}")
    except Exception as error:
        line = traceback.extract_tb(error.__traceback__)[-1]
        follower.send("error", f"{place}: {type(error).__name__}: {error} ({line.filename}, line {line.lineno})")
    finally:
        follower.close()


def _connect(cluster: Cluster) -> Store:
    """The store is the first process's, or torchrun's own. On one node, ours listens on loopback alone."""
    theirs = os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True"
    serves, local = cluster.rank == 0 and not theirs, cluster.nodes == 1 and not theirs
    address, port = _LOOPBACK if local else cluster.environment.main_address, cluster.environment.main_port
    try:
        listening = socket.create_server((address, port)).detach() if serves and local else None
        store = TCPStore(
            address, port, None, serves, timedelta(seconds=PATIENCE), wait_for_workers=False, master_listen_fd=listening
        )
    except (DistError, OSError) as error:
        what = "listen at" if serves else "reach the first process at"
        raise InputError(
            f"process {cluster.rank} cannot {what} {address}:{port}: {str(error).splitlines()[0]}"
        ) from None
    return PrefixStore(f"evaluate{os.environ.get('TORCHELASTIC_RESTART_COUNT', '')}", store)


def _launch(cluster: Cluster, threads: int) -> dict[int, Popen]:
    """Runs this program's command line again for each other device of this node.

    Lightning's own launcher would kill this process when a child dies, before it could say why.
    """
    if cluster.environment.creates_processes_externally:
        return {}
    # These are the variables by which `LightningEnvironment` places a process that it did not start.
    shared = os.environ | {"MASTER_PORT": str(cluster.environment.main_port), "OMP_NUM_THREADS": str(threads)}
    command = [sys.executable, *sys.orig_argv[1:]]
    return {
        cluster.rank + rank: Popen(command, env=shared | {"LOCAL_RANK": str(rank)})
        for rank in range(1, cluster.devices)
    }
