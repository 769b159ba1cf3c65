"""Importing once for all the jobs of the papers and of datasets.

Most of these jobs would spend as long on importing pandas, SciPy, scikit-learn and numba as on their work.
A local run therefore starts one server, which imports what a job needs and then forks a copy of itself to do it.
Each job still has a process of its own, and one that finds no server runs as any other job does.
"""

import gc
import os
import pickle
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from lagspec.pipeline.jobs import ALLOCATIONS_BETWEEN_COLLECTIONS, ERROR, modules_of, run

ADDRESS = "LAGSPEC_JOB_SERVER"  # the environment variable that holds the path of the server's socket
# A user's modules may do anything on import, so they are never imported for another job.
OURS = ("lagspec.papers.", "lagspec.analyses.")
# What pandas and matplotlib import only when they first read or write a file.
LATE_IMPORTS = {
    "pandas": ("pyarrow.parquet", "pyarrow.dataset", "pyarrow.pandas_compat"),
    "matplotlib": ("matplotlib.backends.backend_agg", "matplotlib.backends.backend_pdf", "fontTools.subset"),
}
# With these, glibc reuses the memory of large arrays. Otherwise the system clears new pages for each, which takes a
# tenth of some jobs' time.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**32)}


def start_server() -> subprocess.Popen[bytes] | None:
    """Start a server for the jobs that this process starts from now on. It imports nothing until one asks.

    Returns
    -------
    Popen or None
        The server, which ends when its standard input closes: at the latest when this process ends, by whatever cause.
        There is none outside Linux, since macOS's own libraries are not safe to use after a fork.
    """
    if sys.platform != "linux":
        return None
    folder = Path(tempfile.mkdtemp(prefix="lagspec-"))  # only its owner can enter it, and so send a job
    path = str(folder / "socket")
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(path)
        except OSError:  # the path is too long for a socket, or its file system has none
            folder.rmdir()
            return None
        listener.listen()
        descriptor = listener.fileno()
        command = [sys.executable, "-P", "-m", __name__, str(descriptor)]
        server = subprocess.Popen(
            command, stdin=subprocess.PIPE, pass_fds=[descriptor], env=KEEP_MEMORY | dict(os.environ)
        )
    os.environ[ADDRESS] = path
    return server


def run_preloaded(snakemake: Any) -> None:
    """Carry out a rule's job: through the server if there is one and the job suits it, and otherwise here."""
    connection = _connect() if _suits_server(snakemake) else None
    if connection is None:
        run(snakemake)
        return
    with connection, connection.makefile("rb") as answer:
        try:
            connection.sendall(pickle.dumps((snakemake, Path.cwd(), dict(os.environ))))
            failure = pickle.load(answer)
        except (EOFError, ConnectionError):
            failure = f"{ERROR}{snakemake.rule}: its process was killed, perhaps for lack of memory."
    if failure:
        sys.exit(failure)


def serve(descriptor: int) -> None:
    """Fork a process for each job that arrives at the listening socket with this file descriptor."""
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C ends Snakemake and the jobs' own processes, and so these
    listener = socket.socket(fileno=descriptor)
    folder = Path(listener.getsockname()).parent
    try:
        while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
            connection, _ = listener.accept()
            with connection, suppress(EOFError, pickle.UnpicklingError):  # the job was cancelled as it asked
                _fork_job(connection, listener)
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _suits_server(snakemake: Any) -> bool:
    """BLAS fixes its number of threads on import, so all jobs of the server must ask for the same."""
    call = snakemake.params.job
    return snakemake.threads == 1 and all(module.startswith(OURS) for module in modules_of(call))


def _connect() -> socket.socket | None:
    if ADDRESS not in os.environ:
        return None
    connection = socket.socket(socket.AF_UNIX)
    if connection.connect_ex(os.environ[ADDRESS]) == 0:
        return connection
    connection.close()
    return None


def _fork_job(connection: socket.socket, listener: socket.socket) -> None:
    with connection.makefile("rb") as stream:
        snakemake, folder, environment = pickle.load(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    with suppress(Exception):  # the job will meet the same error, and report it
        _preload(modules_of(snakemake.params.job))
    gc.freeze()  # a collection in the job would otherwise copy every page that holds an object
    if os.fork() == 0:
        listener.close()
        _do_job(snakemake, connection)


def _preload(modules: list[str]) -> None:
    for module in ["lagspec.files", *modules]:
        import_module(module)
    if "numba" in sys.modules:
        from numba.core.registry import cpu_target

        cpu_target.target_context.refresh()  # numba does this, slowly, before it loads its first kernel
    for package, late_modules in LATE_IMPORTS.items():
        if package in sys.modules:
            for module in late_modules:
                import_module(module)


def _do_job(snakemake: Any, connection: socket.socket) -> NoReturn:
    """Answer with the job's failure or with None, and end without returning to the server's loop."""
    try:
        threading.Thread(target=_end_with, args=[connection], daemon=True).start()
        failure = None
        try:
            run(snakemake)
        except SystemExit as error:
            failure = error.code
        sys.stdout.flush()
        connection.sendall(pickle.dumps(failure))
    finally:
        os._exit(0)


def _end_with(connection: socket.socket) -> None:
    """Snakemake cancels a job by ending the process that it started, which closes the connection."""
    with suppress(ConnectionError):
        connection.recv(1)
    os._exit(1)


if __name__ == "__main__":
    serve(int(sys.argv[1]))
