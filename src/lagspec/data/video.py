"""Frames in and out: video files and folders of images."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import av
import numpy as np
from PIL import Image
from tqdm import tqdm

from lagspec.memory import require_memory

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm"}


def read_frames(path: str | Path, *, colour: bool = False, step: int = 1, progress: bool = False) -> np.ndarray:
    """Every `step`-th frame of a video, or of a folder of images in natural order of their names.

    The shape is (n_frames, height, width), with a last axis of 3 if `colour`. Frames keep the order in which
    they are decoded, since some files have their timestamps out of order.
    """
    path, frames = Path(path), []
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    source = _images(path, colour, step) if path.is_dir() else _decoded(path, colour, step)
    for frame in tqdm(source, desc="Reading", unit=" frames", disable=not progress):
        frames.append(frame)
        if frame.shape != frames[0].shape:
            raise ValueError(f"{path}: frame {len(frames)} has shape {frame.shape}; the first has {frames[0].shape}.")
    if not frames:
        raise ValueError(f"{path} holds no frames.")
    return np.array(frames)


def frame_rate(path: str | Path) -> float:
    """Frames per second; 25 for a folder of images."""
    if Path(path).is_dir():
        return 25.0
    with av.open(str(Path(path).resolve())) as container:
        return float(container.streams.video[0].guessed_rate or 25)


def write_video(path: str | Path, frames: Iterable[np.ndarray], rate: float = 25) -> None:
    """Write grey or colour uint8 frames as H.264, which browsers play."""
    with av.open(str(Path(path).resolve()), "w") as container:
        stream = container.add_stream("libx264", rate=max(round(rate), 1), options={"preset": "veryfast"})
        for number, frame in enumerate(frames):
            # The codec needs even sides.
            frame = np.pad(frame, [(0, side % 2 if axis < 2 else 0) for axis, side in enumerate(frame.shape)], "edge")
            if number == 0:
                stream.height, stream.width = frame.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray" if frame.ndim == 2 else "rgb24")))
        container.mux(stream.encode())


def _decoded(path: Path, colour: bool, step: int) -> Iterator[np.ndarray]:
    try:
        with av.open(str(path.resolve())) as container:
            if not container.streams.video:
                raise ValueError(f"{path} has no video stream.")
            stream = container.streams.video[0]
            _require_room(path, stream.frames / step * stream.width * stream.height * (3 if colour else 1))
            for frame in islice(container.decode(stream), 0, None, step):
                yield frame.to_ndarray(format="rgb24" if colour else "gray")
    except av.FFmpegError as error:
        raise ValueError(f"{path} cannot be decoded as a video: {error.strerror}.") from None


def _images(folder: Path, colour: bool, step: int) -> Iterator[np.ndarray]:
    files = [file for file in folder.iterdir() if file.suffix.lower() in IMAGE_SUFFIXES and file.name[0] != "."]
    files.sort(key=lambda file: [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", file.name)])
    for number, file in enumerate(files[::step]):
        with Image.open(file) as image:
            # Converting a 16-bit or floating-point image would clip it at 255.
            frame = np.asarray(image if image.mode[0] in "IF" else image.convert("RGB" if colour else "L"))
        if number == 0:
            _require_room(folder, len(files) / step * frame.nbytes)
        yield frame


def _require_room(path: Path, n_bytes: float) -> None:
    require_memory(2 * n_bytes, f"Reading {path} (a larger step reads fewer frames)")
