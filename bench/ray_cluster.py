"""A Ray cluster on this machine that talks to nothing but itself. Import this before Ray, which reads the variables."""

import os

os.environ |= {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this holds on Linux too: nodes take the loopback address, and look for no route to another.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
}

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import ray
from ray.cluster_utils import Cluster


def add_node(cluster: Cluster, cpus: int, store_bytes: int = 150 << 20, **options: Any) -> Any:
    return cluster.add_node(num_cpus=cpus, object_store_memory=store_bytes, node_ip_address="127.0.0.1", **options)


@contextmanager
def two_nodes(cpus_each: int, store_bytes: int = 150 << 20) -> Iterator[Cluster]:
    cluster = Cluster()
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        mock.patch.dict(os.environ, RAY_TMPDIR=folder),
    ):
        try:
            # Even with the dashboard and the statistics off, this server asks three clouds' metadata addresses where it
            # is. Ray Data does not need it.
            with mock.patch("ray._private.node.Node.start_api_server"):
                add_node(cluster, cpus_each, store_bytes, include_dashboard=False)
            add_node(cluster, cpus_each, store_bytes)
            ray.init(cluster.address, logging_level=logging.ERROR)
            yield cluster
        finally:
            ray.shutdown()
            cluster.shutdown()
