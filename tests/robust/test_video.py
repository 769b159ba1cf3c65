import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.ndimage import gaussian_filter

from lagspec.data.video import read_frames, write_video
from lagspec.papers.var.highway.labels import mask_scores
from lagspec.plots import side_by_side
from lagspec.robust.background import estimate_background
from lagspec.robust.masks import foreground_masks


def clip(rng, n_frames=60, colour=False, light=0.0, moving=True):
    """A square that crosses a textured scene, and its true masks."""
    scene = 120 + 150 * gaussian_filter(rng.standard_normal((72, 96, 3) if colour else (72, 96)), 2)
    frames = np.array([scene * (1 + light * np.sin(k / 7)) for k in range(n_frames)])
    truth = np.zeros((n_frames, 72, 96), bool)
    for k in range(n_frames if moving else 0):
        truth[k, 5 * k % 56 :, 7 * k % 80 :][:16, :16] = True
    frames[truth] = 30
    return (frames + 3 * rng.standard_normal(frames.shape)).clip(0, 255).astype(np.uint8), truth


def masks_of(frames):
    return foreground_masks(frames, estimate_background(frames))


@pytest.mark.parametrize("settings", [{}, {"colour": True}, {"light": 0.35}, {"n_frames": 300}])
def test_a_moving_square_is_found(settings, rng):
    frames, truth = clip(rng, **settings)
    assert mask_scores(masks_of(frames), 255 * truth)["f1"] > 0.95


def test_a_still_scene_has_no_foreground(rng):
    assert not masks_of(clip(rng, moving=False)[0]).any()


def test_bytes_and_unit_floats_give_the_same_foreground(rng):
    frames = clip(rng)[0]
    assert (masks_of(frames) != masks_of(frames / 255)).mean() < 1e-4


@pytest.mark.parametrize("colour", [False, True])
def test_frames_survive_a_folder_and_a_video(colour, rng, tmp_path):
    frames, truth = clip(rng, 12, colour)
    for k, frame in enumerate(frames):
        Image.fromarray(frame).save(tmp_path / f"frame {k}.png")
    assert_array_equal(read_frames(tmp_path, colour=colour), frames)
    write_video(tmp_path / "out.mp4", side_by_side(frames[:, :71], frames[0, :71], truth[:, :71]))
    again = read_frames(tmp_path / "out.mp4", colour=colour, step=2)
    assert again.shape[:3] == (6, 72, 3 * 96)
    assert np.abs(again[:, :71, :96].astype(int) - frames[::2, :71]).mean() < 8


def test_a_broken_video_is_named(tmp_path):
    (tmp_path / "clip.avi").write_text("not a video")
    with pytest.raises(ValueError, match=r"clip\.avi cannot be decoded"):
        read_frames(tmp_path / "clip.avi")
