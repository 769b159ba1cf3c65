"""Frames in and out: video files and folders of images."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from tqdm import tqdm

from lagspec.checks import whole_number
from lagspec.memory import require_memory

STACK_SUFFIXES = {".tif", ".tiff"}  # FFmpeg would decode only the first page
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm", *STACK_SUFFIXES}
DEFAULT_RATE = 25.0  # frames per second, where nothing states a rate
RATE_TOLERANCE = 0.01  # a few dropped frames do not make the stated rate wrong
TIMESTAMP_ROUNDING = 0.001  # seconds, in Matroska and WebM
RATE_DENOMINATOR = 10_010  # keeps television's 30000/1001 exact, and any tenth of it

# FFmpeg's pixel formats, by number type and by whether there is colour.
PIXEL_FORMATS = {
    ("uint8", False): "gray",
    ("uint8", True): "rgb24",
    ("uint16", False): "gray16le",
    ("uint16", True): "rgb48le",
    ("float32", False): "grayf32le",
    ("float32", True): "gbrpf32le",
}

# Before version 19, PyAV refuses a file whose title is not UTF-8, unless it is given an argument that 19 removed.
OPEN_OPTIONS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


def read_frames(path: str | Path, *, colour: bool = False, step: int = 1, progress: bool = False) -> np.ndarray:
    """Read a video, or a folder of images, upright and at its full depth.

    Parameters
    ----------
    path : str or Path
        A video that FFmpeg decodes, a TIFF file of many pages, or a folder whose images are taken in the natural
        order of their names. A video's frames stay in decoded order, as some files have timestamps out of order.
    colour : bool
        Whether to give red, green and blue, and not grey.
    step : int
        Every `step`-th frame is read.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    ndarray, shape (n_frames, height, width) or (n_frames, height, width, 3)
        The type is uint8 for up to 8 bits. A deeper video is uint16, scaled so that white is 65535, or float32.
        Deeper images keep their own type and values.
    """
    path = Path(path)
    step = whole_number("step", step)
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    if path.is_dir():
        files = _image_files(path)[::step]
        frames = (_read_images(file, colour)[0] for file in files)
        return _stack(path, frames, len(files), progress)
    if path.suffix.lower() in STACK_SUFFIXES:
        pages = _read_images(path, colour)[::step]
        return _stack(path, iter(pages), len(pages), progress)
    n_frames = math.ceil(len(_timestamps(path)) / step)
    return _stack(path, _decode(path, colour, step), n_frames, progress)


def frame_rate(path: str | Path) -> float:
    """The frames per second of a video; the mean, if the rate varies. Images have 25."""
    path = Path(path)
    if path.is_dir() or path.suffix.lower() in STACK_SUFFIXES:
        return DEFAULT_RATE
    with _open(path) as stream:
        stated = float(stream.guessed_rate or DEFAULT_RATE)
    times = _timestamps(path)
    if len(times) < 2 or not np.ptp(times) > 0:  # a bare stream has no timestamps
        return stated
    n_steps = len(times) - 1
    seconds = float(np.ptp(times))
    if math.isclose(n_steps / stated, seconds, rel_tol=RATE_TOLERANCE, abs_tol=TIMESTAMP_ROUNDING):
        return stated
    return n_steps / seconds


def write_video(path: str | Path, frames: Iterable[np.ndarray], rate: float = DEFAULT_RATE) -> None:
    """Write frames as H.264 of 8 bits, which browsers play.

    Parameters
    ----------
    path : str or Path
        The file, such as ``out.mp4``.
    frames : iterable of ndarray, each of shape (height, width) or (height, width, 3)
        Of type uint8 or uint16, with white as the type's largest value, or float32 with white as 1.
        An odd height or width grows by one pixel, as the codec needs even ones.
    rate : float
        Frames per second, which need not be a whole number.
    """
    if not 1 / RATE_DENOMINATOR <= rate < math.inf:
        raise ValueError(f"rate must be a positive number of frames per second, not {rate!r}.")
    pictures = map(_picture, frames)
    first = next(pictures, None)
    if first is None:
        raise ValueError(f"There are no frames to write to {path}.")
    exact_rate = Fraction(float(rate)).limit_denominator(RATE_DENOMINATOR)
    with av.open(str(Path(path).resolve()), "w") as container:
        stream = container.add_stream("libx264", rate=exact_rate, options={"preset": "veryfast"})
        stream.codec_context.width = first.width
        stream.codec_context.height = first.height
        for picture in chain([first], pictures):
            container.mux(stream.encode(picture))
        container.mux(stream.encode())


def _picture(frame: np.ndarray) -> av.VideoFrame:
    """A frame for the encoder, with even sides."""
    pixel_format = PIXEL_FORMATS.get((frame.dtype.name, frame.ndim == 3))
    if pixel_format is None:
        raise ValueError(f"Frames must be uint8, uint16 or float32, not {frame.dtype}.")
    padding = [(0, 0)] * frame.ndim
    padding[0] = (0, frame.shape[0] % 2)
    padding[1] = (0, frame.shape[1] % 2)
    return av.VideoFrame.from_ndarray(np.pad(frame, padding, "edge"), pixel_format)


def _stack(path: Path, frames: Iterator[np.ndarray], n_expected: int, progress: bool) -> np.ndarray:
    """Gather about `n_expected` frames into one array, without ever holding them twice."""
    first = next(frames, None)
    if first is None:
        raise ValueError(f"{path} holds no frames.")
    require_memory(n_expected * first.nbytes, f"Reading {path} (a larger step reads fewer frames)")
    stack = np.empty((n_expected, *first.shape), first.dtype)
    n_frames = 0
    for frame in tqdm(chain([first], frames), "Reading", n_expected, unit=" frames", disable=not progress):
        if frame.shape != first.shape or frame.dtype != first.dtype:
            raise ValueError(
                f"{path}: frame {n_frames + 1} has shape {frame.shape} and type {frame.dtype}; "
                f"the first has {first.shape} and {first.dtype}."
            )
        if n_frames == len(stack):  # a packet can hold more than one frame
            stack.resize((n_frames + 1, *first.shape), refcheck=False)
        stack[n_frames] = frame
        n_frames += 1
    stack.resize((n_frames, *first.shape), refcheck=False)
    return stack


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    """A file's main video stream, as opposed to a cover picture. FFmpeg's errors become ours."""
    try:
        with av.open(str(path.resolve()), **OPEN_OPTIONS) as container:
            stream = container.streams.best("video")
            if stream is None:
                raise ValueError(f"{path} has no video stream.")
            yield stream
    except av.FFmpegError as error:
        raise ValueError(f"{path} cannot be decoded as a video: {error.strerror}.") from None


def _timestamps(path: Path) -> np.ndarray:
    """The time of each packet in seconds, or NaN. This counts frames without decoding; many headers give no count."""
    with _open(path) as stream:
        ticks = [packet.pts for packet in stream.container.demux(stream) if packet.size]
        return np.array(ticks, dtype=float) * float(stream.time_base)


def _decode(path: Path, colour: bool, step: int) -> Iterator[np.ndarray]:
    with _open(path) as stream:
        matrix = None
        for number, picture in enumerate(islice(stream.container.decode(stream), 0, None, step)):
            if number == 0:  # some codecs state the orientation only once
                matrix = picture.side_data.get("DISPLAYMATRIX")
            frame = picture.to_ndarray(format=PIXEL_FORMATS[_number_type(picture.format), colour])
            if matrix is not None:
                frame = _upright(frame, np.frombuffer(matrix, np.int32).reshape(3, 3))
            yield frame


def _number_type(pixel_format: av.VideoFormat) -> str:
    """The smallest type that holds all of a format's bits."""
    if re.search(r"f(16|32)", pixel_format.name):
        return "float32"
    if max(component.bits for component in pixel_format.components) > 8:
        return "uint16"
    return "uint8"


def _upright(frame: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Turn and mirror a frame as a player would, to the nearest quarter turn.

    FFmpeg's display matrix shows the stored point (x, y) at (x, y) @ matrix[:2, :2], with y pointing down.
    """
    across = matrix[0, 0]
    down = matrix[1, 1]
    if abs(matrix[0, 1]) > abs(matrix[0, 0]):
        frame = frame.swapaxes(0, 1)
        across = matrix[1, 0]
        down = matrix[0, 1]
    if across < 0:
        frame = frame[:, ::-1]
    if down < 0:
        frame = frame[::-1]
    return frame


def _image_files(folder: Path) -> list[Path]:
    files = [file for file in folder.iterdir() if file.suffix.lower() in IMAGE_SUFFIXES]
    visible = [file for file in files if not file.name.startswith(".")]
    return sorted(visible, key=_natural_order)


def _natural_order(file: Path) -> list[int | str]:
    """A key by which "frame 9" comes before "frame 10"."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", file.name)]


def _read_images(file: Path, colour: bool) -> list[np.ndarray]:
    """The pages of an image file, turned as its EXIF tag says. OpenCV reads them, as Pillow cuts colour to 8 bits."""
    import cv2

    require_memory(2 * file.stat().st_size, f"Reading {file}")
    content = np.fromfile(file, np.uint8)  # OpenCV cannot open every path on Windows
    try:
        is_decoded, pages = cv2.imdecodemulti(content, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
        if is_decoded:
            return [_in_channels(page, colour) for page in pages]
    except cv2.error:
        pass
    raise ValueError(f"{file} cannot be decoded as an image.")


def _in_channels(image: np.ndarray, colour: bool) -> np.ndarray:
    """One of OpenCV's images, which are grey or blue, green and red, as grey or as red, green and blue."""
    import cv2

    if image.ndim == 3:
        return cv2.cvtColor(image, cv2.COLOR_BGR2RGB if colour else cv2.COLOR_BGR2GRAY)
    if colour:
        return np.dstack([image] * 3)
    return image
