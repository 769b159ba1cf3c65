import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from threadpoolctl import threadpool_limits

from lagspec.benchmarks.calibration.recovery import CLIPS, EMPTY_CLIPS, clip
from lagspec.data.video import read_frames, write_video
from lagspec.papers.var.highway.labels import mask_scores
from lagspec.plots import side_by_side
from lagspec.robust.background import estimate_background
from lagspec.robust.masks import foreground_masks


def masks_of(frames):
    return foreground_masks(frames, estimate_background(frames))


@pytest.mark.parametrize(
    "settings",
    [*CLIPS.values(), {"shape": (72, 96, 3)}, {"n_frames": 300}, {"n_frames": 9}, {"shake": 2, "black": 0.2}],
    ids=str,
)
def test_a_moving_square_is_found(settings, rng):
    frames, truth = clip(rng, **settings)
    assert mask_scores(masks_of(frames), 255 * truth)["f1"] > 0.95


@pytest.mark.parametrize(
    "settings", [*EMPTY_CLIPS.values(), {"side": 0}, {"side": 0, "black": 0.7, "n_frames": 8}], ids=str
)
def test_an_empty_scene_has_no_foreground(settings, rng):
    frames = clip(rng, **settings)[0]
    background = estimate_background(frames)
    assert not foreground_masks(frames, background).any()
    if "waves" not in settings:
        assert foreground_masks(frames, background, coherent=False).mean() < 1e-3


def test_the_background_follows_a_light_that_is_switched_off(rng):
    frames, truth = clip(rng, 200)
    frames[150:] //= 2
    assert mask_scores(masks_of(frames)[150:], 255 * truth[150:])["f1"] > 0.95


@pytest.mark.parametrize("noise", [0, 0.5, 3])
def test_an_object_on_a_blank_scene_is_not_taken_for_a_moving_camera(noise, rng):
    truth = np.zeros((60, 96, 128), bool)
    for k in range(60):
        truth[k, 20 + k % 9 :, 5 * k // 3 :][:24, :24] = True
    frames = 100 + 100 * truth + noise * rng.standard_normal(truth.shape)
    assert mask_scores(masks_of(frames), 255 * truth)["f1"] > 0.95


@pytest.mark.parametrize("n_frames", [1, 30])
def test_an_object_at_rest_is_found_against_a_given_background(n_frames, rng):
    frames = clip(rng, n_frames + 1, side=0)[0]
    truth = np.zeros((n_frames, 72, 96), bool)
    truth[:, 20:40, 30:50] = True
    frames[1:][truth] = 30
    assert mask_scores(foreground_masks(frames[1:], frames[0]), 255 * truth)["f1"] > 0.95


@pytest.mark.parametrize("convert", [lambda x: x / 255, lambda x: x.astype("f4"), lambda x: x.astype("u2") * 257])
def test_every_depth_gives_the_same_foreground(convert, rng):
    frames = clip(rng)[0]
    assert estimate_background(convert(frames)).dtype == convert(frames).dtype
    assert (masks_of(frames) != masks_of(convert(frames))).mean() < 1e-4


def test_missing_pixels_and_frames_are_never_foreground(rng):
    frames, truth = clip(rng)
    frames = frames.astype(np.float32)
    frames[7] = np.nan
    frames[:, :, :10] = np.nan
    assert mask_scores(masks_of(frames), 255 * (truth & ~np.isnan(frames)))["f1"] > 0.95


def test_threads_change_nothing(rng):
    frames = clip(rng, 100, (100, 120), light=0.2)[0]
    with threadpool_limits(1):
        alone = masks_of(frames)
    with threadpool_limits(2):
        assert_array_equal(masks_of(frames), alone)


def test_a_background_of_another_shape_is_refused():
    with pytest.raises(ValueError, match="shape of one frame"):
        foreground_masks(np.zeros((3, 8, 9)), np.zeros((9, 8)))


@pytest.mark.parametrize("colour", [False, True])
def test_frames_survive_a_folder_and_a_video(colour, rng, tmp_path):
    frames, truth = clip(rng, 12, (72, 96, 3) if colour else (72, 96))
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
