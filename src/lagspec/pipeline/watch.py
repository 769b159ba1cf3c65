"""Running Snakemake out of sight, while telling the user what takes so long."""

import re
import subprocess
import sys
import time
from contextlib import suppress
from threading import Thread
from typing import IO

from lagspec.pipeline.jobs import DONE, STAGE

QUIET_SECONDS = 10  # a run that is over by then needs no word
SECONDS_BETWEEN_LINES = 10  # in a log; a terminal has one line, which is redrawn every second
TERMINAL_WIDTH = 79
# A line of tqdm's, such as "Tuning: 14 fits [00:03, 4.6 fits/s]" or "Reading:  40%|████  | 4/10 [00:03<00:05, ...]"
COUNTER = re.compile(r"(?P<task>\w[\w ]*): +(?P<count>\d+%|\d+ \w+).*\[\d+:\d\d")


class Status:
    """What the jobs of a run are doing, as read from its messages."""

    def __init__(self) -> None:
        self.messages: list[str] = []
        self._stages: dict[str, str] = {}
        self._counter = ""

    def read(self, lines: IO[str]) -> None:
        """Take in lines until the stream ends."""
        for line in lines:
            stage = STAGE.search(line)
            counter = COUNTER.match(line)
            if stage:
                self._stages = self._stages | {stage["job"]: stage["text"]}
                self._counter = ""
            elif counter:
                self._counter = f" ({counter['task'].lower()}: {counter['count']})"
            elif line.strip():
                self.messages.append(line.rstrip())

    def __str__(self) -> str:
        running = [text for text in self._stages.values() if text != DONE]
        return ("; ".join(running) or "starting the next step") + self._counter


def run_watched(command: list[str]) -> tuple[int, list[str]]:
    """Run Snakemake. Return its exit status, and the messages that were kept from the user."""
    status = Status()
    is_terminal = sys.stderr.isatty()
    began = time.monotonic()
    due: float = QUIET_SECONDS
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, errors="replace") as process:
        reader = Thread(target=status.read, args=[process.stderr], daemon=True)
        reader.start()
        while _is_running(process):
            seconds = time.monotonic() - began
            line = f"  {seconds:.0f} s: {status}"
            if is_terminal:
                _redraw(line)
            elif seconds >= due:
                print(line, file=sys.stderr, flush=True)
                due = seconds + SECONDS_BETWEEN_LINES
        reader.join()
    if is_terminal:
        _redraw("")
    return process.returncode, status.messages


def _is_running(process: subprocess.Popen[str]) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(timeout=1)
    return process.returncode is None


def _redraw(line: str) -> None:
    print(f"\r{line[:TERMINAL_WIDTH]:{TERMINAL_WIDTH}}\r", end="", file=sys.stderr, flush=True)
