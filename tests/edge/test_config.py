from pathlib import Path

import pytest

from lotwatch_edge.config import Config, load_config
from lotwatch_edge.link.topics import CAMERA_ID
from lotwatch_hw import board
from lotwatch_hw.errors import InputError

FULL = """
[camera]
id = "north-1"
source = "videos/day.mp4"
[mqtt]
url = "mqtts://broker.example"
ca_file = "ca.pem"
[storage]
dir = "kept"
[model]
path = "north-1.model"
trusted_keys = ["fleet.pub", "/etc/other.pub"]
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "camera.toml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "camera.toml")

    return load


def test_paths_are_relative_to_the_file(load, tmp_path):
    config = load(FULL)
    assert config.camera.name == "north-1"
    assert config.camera.source == str(tmp_path / "videos/day.mp4")
    assert config.mqtt.address == ("mqtts", "broker.example", 8883)
    assert config.mqtt.ca_file == tmp_path / "ca.pem"
    assert config.storage.dir == tmp_path / "kept"
    assert config.model.path == tmp_path / "north-1.model"
    assert config.model.trusted_keys == (tmp_path / "fleet.pub", Path("/etc/other.pub"))


def test_every_table_is_optional(load, tmp_path):
    config = load("")
    assert config.storage.dir == tmp_path / "state"
    assert (config.camera, config.mqtt, config.vision) == (Config().camera, Config().mqtt, Config().vision)


def test_a_file_saved_by_notepad_reads_the_same(load):
    assert load(FULL.replace("\n", "\r\n"), "utf-8-sig") == load(FULL)


@pytest.mark.parametrize("source", ["picamera2", "rtsp://camera.example/1", "/dev/video0"])
def test_live_sources_are_not_paths(load, source):
    assert load(f"camera.source = '{source}'").camera.source == source


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[camera]\nsorce = 'a.mp4'", "[camera] unknown key 'sorce': did you mean 'source'?"),
        ("[mqtt]\nURL = 'mqtt://a'", "[mqtt] unknown key 'URL': did you mean 'url'?"),
        ("[Camera]\nid = 'a'", "unknown table 'Camera': did you mean 'camera'?"),
        ("[camera]\nurl = 'mqtt://a'", "[camera] unknown key 'url': it belongs under [mqtt]"),
        ("[storage]\nzzz = 1", "choose from dir, max_megabytes"),
        ("[storage]\nmax_megabytes = 1", "[storage] max_megabytes: expected a whole number >= 10"),
        ("[mqtt]\nhealth_seconds = nan", "[mqtt] health_seconds: expected a number"),
        ("[mqtt]\nprotocol = '4'", "[mqtt] protocol: no such choice as '4'"),
        ("[mqtt]\nurl = 'http://a'", "[mqtt]: the url must look like mqtt://"),
        ("[mqtt]\nurl = 'mqtt://a:70000'", "port from 1 to 65535"),
        ("[mqtt]\nurl = 'mqtt://a..b'", "the url must look like"),
        ("[mqtt]\nca_file = 'ca.pem'", "use mqtts://"),
        ("[mqtt]\npassword = 'x'", "needs a username"),
        ("[model]\npath = 3", "[model] path: expected a path"),
        ("[model]\ntrusted_keys = 'fleet.pub'", "[model] trusted_keys: expected a list"),
        ("camera = 'north'", "[camera]: expected a table"),
        ("[camera]\nid = 'a/b'", "[camera]: id 'a/b' must be"),
        ("[camera]\nid = '..'", "[camera]: id '..' must be"),
        ('[camera]\nid = "a\\n"', "[camera]: id 'a\\n' must be"),
        ("version = 2\n[future]\nkey = 1", "version 2 is newer"),
        ("[camera]\nid = north", "line 2"),
    ],
)
def test_a_mistake_is_named_with_its_place(load, tmp_path, text, expected):
    with pytest.raises(InputError) as caught:
        load(text)
    assert str(caught.value).startswith(f"{tmp_path / 'camera.toml'}: ")
    assert expected in str(caught.value)


def test_unreadable_files(load, tmp_path):
    with pytest.raises(InputError, match="No such file"):
        load_config(tmp_path / "absent.toml")
    with pytest.raises(InputError, match="save it as UTF-8"):
        load(FULL, "utf-16")
    with pytest.raises(InputError, match="not a configuration file"):
        load("#" * 1_000_001)


def test_passwords_are_never_shown(load):
    config = load("mqtt.url = 'mqtt://north:hunter%402@broker.example'")
    assert config.mqtt.credentials == ("north", "hunter@2")
    assert "hunter" not in f"{config} {config.mqtt.address}"
    for text in ("url = 'mqtt://north:hunter/2@broker.example'", "pasword = 'hunter'", "password = hunter"):
        with pytest.raises(InputError) as caught:
            load(f"[mqtt]\n{text}")
        assert "hunter" not in str(caught.value)


def test_the_default_id_comes_from_the_serial_number(tmp_path, monkeypatch):
    monkeypatch.setattr(board, "SERIAL_NUMBER", tmp_path / "serial-number")
    assert CAMERA_ID.fullmatch(Config().camera.name)
    board.SERIAL_NUMBER.write_bytes(b"10000000a1b2c3d4\0")
    assert Config().camera.name == "cam-a1b2c3d4"
