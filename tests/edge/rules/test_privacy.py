import cv2
import numpy as np
import pytest

from lotwatch_edge.config import Config
from lotwatch_edge.pipeline import Pipeline
from lotwatch_edge.rules.settings import PrivacySettings
from lotwatch_hw.recording import Recording
from lotwatch_tools.replay.run import replay_recording
from lotwatch_tools.tracks.video import watch
from tests.edge.rules.yard import GEOMETRY, STORE, box, frames
from tests.videos import write_video

WINDOW = ((0.113, 0.1), (0.42, 0.137), (0.3, 0.41), (0.9, 0.412), (0.1, 0.414))  # with a sliver
MASKED = Config(zones=(STORE,), privacy=(PrivacySettings(picture=WINDOW),))


def marked(picture, colour):
    cv2.fillPoly(picture, [(np.array(WINDOW) * picture.shape[1::-1]).astype(np.int32)], colour)
    return picture


@pytest.mark.parametrize("size", [(320, 240), (500, 376), (1280, 720)])
def test_nothing_of_a_masked_place_bleeds_out_and_the_source_is_not_written(tmp_path, size):
    seen = []
    for colour in ((255, 0, 255), (0, 255, 0)):
        picture = marked(np.full((*size[::-1], 3), 120, np.uint8), colour)
        recording = Recording(write_video(tmp_path / f"{colour[0]}.y4m", [picture] * 2, "rawvideo"))
        frame = next(iter(recording))
        before = frame.yuv.copy()
        seen.append(Pipeline(recording.geometry, MASKED, None).process(frame).frame)
        assert np.array_equal(frame.yuv, before)
    assert np.array_equal(seen[0].yuv, seen[1].yuv) and (seen[0].luma > 100).mean() > 0.8


def test_a_marker_is_absent_from_replay_and_training_while_the_intruder_is_reported(tmp_path):
    pictures = (cv2.cvtColor(frame.yuv, cv2.COLOR_YUV2BGR_I420) for frame in frames(7, intruder_at=1))
    video = write_video(tmp_path / "a.y4m", (marked(each, (255, 255, 255)) for each in pictures), "rawvideo", fps=5)
    for config, shown in ((Config(zones=(STORE,)), True), (MASKED, False)):
        assert (
            replay_recording(Recording(video), tmp_path / "out", config, None, masks=False, annotate=True).alarms == 1
        )
        brightest = max(frame.luma[50:80, 60:100].max() for frame in Recording(tmp_path / "out/annotated.mp4"))
        assert (brightest > 30) == (watch(video, None, config).background[50:80, 60:100].max() > 30) == shown


def test_a_new_mask_clears_what_was_learned_and_is_no_tampering():
    pipeline, kinds = Pipeline(GEOMETRY, Config(zones=(STORE,)), None), []
    for frame in frames(36, intruder_at=30):
        if frame.time == 8:
            pipeline.reconfigure(Config(zones=(STORE,), privacy=(PrivacySettings(picture=box(0, 0, 1, 0.6)),)))
        kinds += [incident.kind for incident in pipeline.process(frame).incidents]
        assert (pipeline.background[:140].max() <= 16) == (frame.time >= 8)
    assert kinds == ["intrusion"]
