import tracemalloc
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from lagspec import memory
from lagspec.data.video import frame_rate, read_frames, write_video

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning")

EXIF_ORIENTATION = 0x0112


def encode(path, frames, codec="ffv1", pixels="gray", given="gray", rate=25, ticks=None, prepare=None):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=rate)
        stream.codec_context.height, stream.codec_context.width = frames.shape[1:3]
        stream.codec_context.pix_fmt = pixels
        if prepare:
            prepare(stream)
        for k, frame in enumerate(frames):
            picture = av.VideoFrame.from_ndarray(frame, given)
            picture.pts = k if ticks is None else ticks[k]
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path


@pytest.fixture
def frames(rng):
    """Blocks of 16 pixels, which a lossy codec keeps."""
    return rng.integers(0, 256, (10, 2, 3), np.uint8).repeat(16, axis=1).repeat(16, axis=2)


def display_matrix(corner):
    """The bytes of an MP4 track's matrix, which shows the stored point (x, y) at (x, y) @ corner."""
    matrix = np.diag([0, 0, 2**30])
    matrix[:2, :2] = 2**16 * corner
    return matrix.astype(">i4").tobytes()


@pytest.mark.parametrize("mirror_sign", [1, -1])
@pytest.mark.parametrize("turns", range(4))
def test_a_video_is_turned_as_a_player_shows_it(turns, mirror_sign, frames, tmp_path):
    path = encode(tmp_path / "phone.mp4", frames, "libx264", "yuv420p")
    counterclockwise = np.array([[0, -1], [1, 0]])
    corner = np.linalg.matrix_power(counterclockwise, turns) * [mirror_sign, 1]
    before, _, after = path.read_bytes().rpartition(display_matrix(np.eye(2)))
    path.write_bytes(before + display_matrix(corner) + after)

    upright = np.rot90(frames, turns, axes=(1, 2))[:, :, ::mirror_sign].astype(int)
    assert np.abs(read_frames(path) - upright).mean() < 3
    assert read_frames(path, colour=True).shape == (*upright.shape, 3)
    if mirror_sign == 1:  # OpenCV turns frames, but does not mirror them
        by_opencv = cv2.VideoCapture(str(path)).read()[1]
        assert np.abs(by_opencv[..., 0] - upright[0]).mean() < 3


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_an_image_is_turned_as_its_exif_says(orientation, suffix, frames, tmp_path):
    image = Image.fromarray(frames[0])
    image.getexif()[EXIF_ORIENTATION] = orientation
    upright = np.asarray(ImageOps.exif_transpose(image))
    image.save(tmp_path / f"0.{suffix}", exif=image.getexif())
    assert_allclose(read_frames(tmp_path)[0], upright, atol=2)


@pytest.mark.parametrize(("pixels", "given"), [("gray16le", "gray16le"), ("gbrp16le", "rgb48le")])
def test_a_video_keeps_its_16_bits(pixels, given, rng, tmp_path):
    colour = given == "rgb48le"
    deep = rng.integers(1000, 1200, (4, 32, 48, 3) if colour else (4, 32, 48), np.uint16)
    path = encode(tmp_path / "thermal.mkv", deep, pixels=pixels, given=given)
    assert_array_equal(read_frames(path, colour=colour), deep, strict=True)
    write_video(tmp_path / "out.mp4", 50 * deep)
    assert read_frames(tmp_path / "out.mp4").mean() == pytest.approx(50 * 1100 / 257, abs=2)


@pytest.mark.parametrize("colour", [False, True])
def test_a_video_of_10_bits_has_more_than_256_levels(colour, tmp_path):
    ramp = np.tile(np.linspace(0, 65535, 2048).astype(np.uint16), (2, 16, 1))
    read = read_frames(encode(tmp_path / "hdr.mkv", ramp, pixels="yuv420p10le", given="gray16le"), colour=colour)
    grey = read[..., 1] if colour else read
    assert len(np.unique(grey)) > 800
    assert_allclose(grey, ramp, atol=0.01 * 65535)


@pytest.mark.parametrize("suffix", ["png", "tif", "ppm"])
def test_colour_images_keep_their_16_bits(suffix, rng, tmp_path):
    deep = rng.integers(1000, 1200, (32, 48, 3), np.uint16)
    cv2.imwrite(str(tmp_path / f"0.{suffix}"), deep[..., ::-1])
    assert_array_equal(read_frames(tmp_path, colour=True)[0], deep, strict=True)
    assert_allclose(read_frames(tmp_path)[0], deep @ [0.299, 0.587, 0.114], atol=1)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int32", "float32"])
def test_a_tiff_gives_all_its_pages_in_their_own_type(dtype, frames, tmp_path):
    stack = frames.astype(dtype) * (1 if dtype == "uint8" else 200)
    first, *others = map(Image.fromarray, stack)
    first.save(tmp_path / "cells.tif", save_all=True, append_images=others)
    assert_array_equal(read_frames(tmp_path / "cells.tif", step=3), stack[::3], strict=True)
    assert read_frames(tmp_path / "cells.tif", colour=True).shape == (*stack.shape, 3)


@pytest.mark.parametrize("mode", ["1", "P", "LA", "RGBA", "CMYK"])
def test_other_kinds_of_image_are_read_as_by_pillow(mode, frames, tmp_path):
    image = Image.fromarray(np.dstack(frames[:3])).convert(mode)
    image.save(tmp_path / ("0.tif" if mode == "CMYK" else "0.png"))
    assert_allclose(read_frames(tmp_path)[0], np.asarray(image.convert("L")), atol=1)
    assert_allclose(read_frames(tmp_path, colour=True)[0], np.asarray(image.convert("RGB")), atol=1)


def test_images_of_two_depths_or_a_broken_one_are_refused(frames, tmp_path):
    Image.fromarray(frames[0]).save(tmp_path / "0.png")
    Image.fromarray(frames[1].astype(np.uint16)).save(tmp_path / "1.png")
    with pytest.raises(ValueError, match=r"frame 2 .* uint16; the first .* uint8"):
        read_frames(tmp_path)
    for content in (b"", b"no image"):
        (tmp_path / "1.png").write_bytes(content)
        with pytest.raises(ValueError, match=r"1\.png cannot be decoded"):
            read_frames(tmp_path)


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "ffv1"), ("a.webm", "libvpx"), ("a.h264", "libx264")])
def test_memory_is_checked_where_the_header_counts_no_frames(name, codec, frames, tmp_path, monkeypatch):
    path = encode(tmp_path / name, frames, codec, "yuv420p")
    monkeypatch.setattr(memory, "SMALL_BYTES", 0)
    monkeypatch.setattr(memory, "available_memory", lambda: memory.Room(frames.nbytes - 1, "free"))
    with pytest.raises(MemoryError, match="a larger step"):
        read_frames(path)
    assert read_frames(path, step=3).shape == frames[::3].shape


def test_frames_are_never_held_twice(frames, tmp_path):
    path = encode(tmp_path / "long.mkv", np.tile(frames, (30, 4, 4)))
    tracemalloc.start()
    n_bytes = read_frames(path).nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * n_bytes


def test_a_title_in_latin_1_does_no_harm(frames, tmp_path):
    path = encode(tmp_path / "a.mkv", frames, prepare=lambda stream: stream.container.metadata.update(title="cafX"))
    path.write_bytes(path.read_bytes().replace(b"cafX", "café".encode("latin-1")))
    assert_array_equal(read_frames(path), frames)
    assert frame_rate(path) == 25


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize("rate", [0.1, 2.5, 25 / 3, 30000 / 1001, 240])
def test_a_frame_rate_survives_writing_and_reading(rate, suffix, frames, tmp_path):
    path = tmp_path / f"out.{suffix}"
    write_video(path, frames, rate)
    assert frame_rate(path) == pytest.approx(rate, rel=1e-4)
    assert cv2.VideoCapture(str(path)).get(cv2.CAP_PROP_FPS) == pytest.approx(rate, rel=1e-3)
    assert len(read_frames(path)) == len(frames)


@pytest.mark.parametrize(("name", "codec"), [("a.webm", "libvpx"), ("a.mp4", "libx264")])
def test_a_varying_rate_gives_its_mean(name, codec, frames, tmp_path):
    milliseconds = [0, 31, 97, 130, 331, 370, 411, 650, 683, 900]
    path = encode(tmp_path / name, frames, codec, "yuv420p", rate=Fraction(1000), ticks=milliseconds)
    assert frame_rate(path) == pytest.approx(10)


def test_highway_has_the_frames_that_decode_and_its_stated_rate(mirror):
    path = mirror / "highway/highway.avi"
    assert read_frames(path, step=1699).shape == (1, 240, 320)  # its header says 1700
    assert frame_rate(path) == pytest.approx(cv2.VideoCapture(str(path)).get(cv2.CAP_PROP_FPS))


def test_what_cannot_be_written_is_refused_before_a_file_is_made(frames, tmp_path):
    for bad_frames, rate, message in [(frames, 0, "rate"), ([], 25, "no frames"), (frames / 2, 25, "float64")]:
        with pytest.raises(ValueError, match=message):
            write_video(tmp_path / "out.mp4", bad_frames, rate)
    assert not (tmp_path / "out.mp4").exists()
