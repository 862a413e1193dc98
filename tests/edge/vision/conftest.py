import pytest

from lotwatch_edge.model.file import load_model


@pytest.fixture(scope="session")
def model(lotwatch, tmp_path_factory):
    """Trained as a user would, on video of the simulator's first layout on another day."""
    folder = tmp_path_factory.mktemp("ordinary")
    lotwatch("simulate", "--out", folder, "--seed", 100, "--seconds", 480, "--walks-per-minute", 10, "--unusual", 0)
    lotwatch("train", folder / "video.mp4", "--out", folder / "lot.model")
    return load_model(folder / "lot.model")
