"""The input stage and the detection stage."""

import bamako
import numpy as np
import pytest
from numpy.testing import assert_allclose
from small_models import image_negative, model

# Two rows of four pixels, in blue, green and red.
PHOTO = np.arange(24, dtype=np.uint8).reshape(2, 4, 3) * 10


def planes(pixels):
    return pixels[..., ::-1].transpose(2, 0, 1)[None].astype(np.float32)


def test_a_frame_is_cropped_converted_and_normalised():
    network = bamako.load(image_negative(), frame=bamako.Frame("bgr", 4, 2, mean=(1, 2, 3), std=2))
    to_frame = network.set_crop(2, 0, 2, 2)
    assert_allclose(to_frame @ [1, 1, 1], [3, 1])
    expected = -(planes(PHOTO[:, 2:]) - np.reshape([1, 2, 3], (3, 1, 1))) / 2
    for given in PHOTO, PHOTO.ravel(), PHOTO.tobytes(), bytearray(PHOTO.tobytes()):
        assert_allclose(network(given)[0], expected, atol=1e-3)
    for wrong in PHOTO[:1], PHOTO.transpose(1, 0, 2):
        with pytest.raises(bamako.ShapeError, match="frames of 24 bytes and a height of 2"):
            network(wrong)
    with pytest.raises(bamako.ArgumentError):
        network.set_crop(3, 0, 2, 2)


def test_frames_can_change_their_size(tmp_path):
    network = bamako.load(image_negative(), frame=bamako.Frame("bgr", 4, 2))
    with pytest.raises(bamako.ArgumentError, match="in bgr, and not in rgb"):
        network.set_frame(bamako.Frame("rgb", 2, 2))
    network.save(tmp_path / "camera.plan")
    for camera in network, bamako.load(tmp_path / "camera.plan"):
        camera.set_frame(bamako.Frame("bgr", 2, 2))
        with pytest.raises(bamako.ArgumentError, match="compile for the largest frame"):
            camera.set_frame(bamako.Frame("bgr", 4, 4))
        assert_allclose(camera(PHOTO[:, 2:])[0], -planes(PHOTO[:, 2:]), atol=1e-3)
        with pytest.raises(bamako.ShapeError, match="frames of 12 bytes"):
            camera(PHOTO)
    with pytest.raises(bamako.ArgumentError, match="frame input"):
        bamako.load(image_negative()).set_frame(bamako.Frame("bgr", 2, 2))


def test_the_last_row_may_be_padded_like_the_others():
    network = bamako.load(image_negative(), frame=bamako.Frame("bgr", 2, 2, pitch=12))
    for given in PHOTO, PHOTO.tobytes()[:18]:
        assert_allclose(network(given)[0], -planes(PHOTO[:, :2]), atol=1e-3)


def test_a_batch_of_crops_has_a_row_for_each_region():
    network = bamako.load(image_negative(), frame=bamako.Frame("bgr", 4, 2, crops=4))
    (crops,) = network(PHOTO, regions=[[2, 0, 4, 2], [0, 0, 2, 2]])
    assert_allclose(crops, -np.concatenate([planes(PHOTO[:, 2:]), planes(PHOTO[:, :2])]), atol=1e-3)


def test_a_detector_ends_in_its_best_boxes():
    passes_its_head_on = model("(float[1, 3, 8, 8] image, float[1, 3, 6] x) => (float[1, 3, 6] head) { head = Abs(x) }")
    network = bamako.load(passes_its_head_on, detect=bamako.Detector(min_score=0.5, max_boxes=3, head="end-to-end"))
    boxes = [[0, 0, 2, 2, 0.6, 1], [1, 1, 3, 3, 0.4, 2], [4, 4, 8, 8, 0.9, 3]]
    (found,) = network(np.zeros((1, 3, 8, 8), np.float32), [boxes])
    assert_allclose(found, [boxes[2], boxes[0], [0] * 6], atol=1e-6)
