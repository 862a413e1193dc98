import av
import pytest

from lotwatch_hw.errors import InputError
from lotwatch_tools.demo import show


def test_a_short_demo_delivers_a_clip_and_leaves_earlier_files_alone(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(show, "TRAINING_S", 120)
    monkeypatch.setattr(show, "WATCHING_S", 12)
    monkeypatch.setattr(show, "BEHAVIOURS", ("runner",) * 4)
    (tmp_path / "run-1").mkdir()
    (tmp_path / "run-1/demo.model").write_text("mine")
    show.run_demo(tmp_path)
    assert (tmp_path / "run-1/demo.model").read_text() == "mine"
    clips, printed = list(tmp_path.glob("run-2/alarms/demo/*.mp4")), capsys.readouterr().out
    assert clips
    for clip in clips:
        assert str(clip) in printed
        with av.open(str(clip)) as container:
            assert sum(1 for _ in container.decode(video=0)) > 10


def test_the_output_must_be_a_folder(tmp_path):
    (tmp_path / "notes").touch()
    with pytest.raises(InputError, match="it is a file"):
        show.run_demo(tmp_path / "notes")
