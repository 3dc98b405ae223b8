import dask
import pytest


@pytest.fixture(autouse=True)
def one_task_at_a_time(request):
    """The same graphs as on a cluster, without its cost. test_cluster.py has the real one."""
    if "cluster" in request.fixturenames:
        yield
        return
    with dask.config.set(scheduler="synchronous"):
        yield
