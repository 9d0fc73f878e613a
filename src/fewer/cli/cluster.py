"""What `--scheduler` does: the `with` block that a user of the library would write."""

from collections.abc import Generator
from contextlib import contextmanager

from fewer.errors import InputError

_SECONDS_TO_CONNECT = 10


@contextmanager
def on_cluster(address: str | None, n_jobs: int) -> Generator[None]:
    if address is None:
        yield
        return
    if n_jobs != -1:
        raise InputError("--jobs counts the cores of this machine, and --scheduler uses the whole cluster; drop one.")
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask; install it with pip install 'fewer[dask]'.") from None
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r} ({error}); give the address that it printed."
        ) from None
    with client, parallel_config(backend="dask"):
        yield
