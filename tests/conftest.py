import json
import os
import shlex
import signal
import zlib
from collections import defaultdict

# The tests' matrices are small, so further threads would only spin and take time from other tests.
# NumPy reads these settings when it is first imported.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest

from toptwo.__main__ import main
from toptwo._core.support import kernels

from helpers import LOG


@pytest.hookimpl(tryfirst=True)  # The marks must be in place before -m selects by them.
def pytest_collection_modifyitems(items):
    """Mark all but a few cases of each thorough test as slow, and put the cluster's tests last."""
    cases = defaultdict(list)
    for item in items:
        if mark := item.get_closest_marker("thorough"):
            cases[item.function, mark.kwargs["quick"]].append(item)
    for (_, n_quick), found in cases.items():
        # A checksum mixes the cases, so that the quick ones differ in every parameter.
        found.sort(key=lambda item: zlib.crc32(item.name.encode()))
        for item in found[n_quick:]:
            item.add_marker(pytest.mark.slow)
    # The cluster lasts to the end of the session, and uses the processor even while it is idle.
    items.sort(key=lambda item: "client" in item.fixturenames or "dask" in item.name)


@pytest.fixture(params=["fastest", "scalar"])
def each_kernel(request):
    """Run the test with the vector kernels, where there are any, and with their scalar twins."""
    before = kernels.selected()
    kernels.select(request.param == "scalar")
    yield
    kernels.select(before == "scalar")


@pytest.fixture
def interruptible():
    """Undo the ignoring of Ctrl-C by a shell's background job, and of a hang-up by nohup."""
    handlers = {signal.SIGINT: signal.default_int_handler}
    if hasattr(signal, "SIGHUP"):
        handlers[signal.SIGHUP] = signal.SIG_DFL
    before = {kind: signal.signal(kind, handler) for kind, handler in handlers.items()}
    yield
    for kind, handler in before.items():
        signal.signal(kind, handler)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command beside a file log.csv, and return its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def cli(command, log=LOG):
        (tmp_path / "log.csv").write_text(log, encoding="utf-8")
        try:
            status = main(shlex.split(command))
        except SystemExit as exit:
            status = exit.code
        out, err = capsys.readouterr()
        return status, json.loads(out) if "--json" in command and not status else out, err

    return cli


@pytest.fixture(scope="session")
def client():
    """Connect to a Dask cluster of worker processes, on loopback."""
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, processes=True, host="127.0.0.1",
            protocol="tcp://", dashboard_address="127.0.0.1:0",
        ) as cluster,
        Client(cluster) as client,
    ):  # fmt: skip
        yield client
