# ruff: noqa: F811 (fixtures are imported)
"""Who `check` blames, against a real broker with TLS."""

from datetime import UTC, datetime

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from lotwatch_edge import clock
from lotwatch_edge.camera_settings import CameraSettings
from lotwatch_edge.check import Checkup
from lotwatch_edge.config import Config, StorageSettings
from lotwatch_edge.link.settings import MqttSettings
from tests.broker import broker, launch  # noqa: F401

PAST = {"not_before": datetime(2001, 1, 1, tzinfo=UTC), "not_after": datetime(2002, 1, 1, tzinfo=UTC)}
FUTURE = {"not_before": datetime(2200, 1, 1, tzinfo=UTC), "not_after": datetime(2201, 1, 1, tzinfo=UTC)}


@pytest.fixture
def faults(broker, tmp_path):
    def faults(**settings):
        usual = {"url": broker.url.replace("mqtt", "mqtts"), "ca_file": broker.folder / "ca.pem"}
        camera = CameraSettings("north", str(tmp_path / "absent.mp4"))
        config = Config(camera=camera, mqtt=MqttSettings(**usual | settings), storage=StorageSettings(tmp_path))
        source, *others = Checkup(config, tmp_path / "camera.toml").findings()
        assert source.error and "hunter" not in str(others)
        return "\n".join(f"{subject}: {text}" for subject, text, error in others if error)

    return faults


def blames(report, subject, cause):
    return report.startswith(f"{subject}: ") and cause in report and "\n" not in report


@pytest.mark.parametrize(
    ("certificate", "subject", "cause"),
    [
        ({"name": "other.example"}, "certificate", "another name"),
        (PAST, "certificate", "has expired"),
        (FUTURE, "clock", "not yet valid"),
    ],
)
def test_the_brokers_certificate(broker, faults, certificate, subject, cause):
    broker.start(*broker.tls_settings(**certificate))
    assert blames(faults(), subject, cause)


def test_password_authority_and_clock(broker, faults, monkeypatch):
    broker.start(*broker.tls_settings(), broker.password_setting("north", "hunter2"))
    assert faults(username="north", password="hunter2") == ""
    assert blames(faults(username="north", password="hunter3"), "password", "refused the username and password")
    assert blames(faults(), "password", "needs a username")
    assert blames(faults(ca_file=None), "certificate", "not trusted")
    monkeypatch.setattr(clock, "now", lambda: clock.Reading(60, False))
    assert blames(faults(username="north", password="hunter2"), "clock", "1970-01-01")


def test_client_certificates(broker, faults, launch, tmp_path):
    broker.start(*broker.tls_settings(), "require_certificate true", "use_identity_as_username true")
    certificate, key = broker.issue("north")
    stranger, strangers_key = broker.issue("stranger", trustme.CA())
    expired, expired_key = broker.issue("expired", **PAST)
    locked = serialization.load_pem_private_key(key.read_bytes(), None).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(b"x")
    )
    (tmp_path / "locked.key").write_bytes(locked)
    assert faults(cert_file=certificate, key_file=key) == ""
    for cert_file, key_file, cause in [
        (None, None, "needs a client certificate"),
        (stranger, strangers_key, "refused the client certificate"),
        (expired, expired_key, "refused the client certificate"),
        (certificate, strangers_key, "does not belong"),
        (certificate, tmp_path / "locked.key", "passphrase"),
        (certificate, tmp_path / "absent.key", "absent.key: No such file"),
        (certificate, None, "not a PEM certificate and its key"),
    ]:
        assert blames(report := faults(cert_file=cert_file, key_file=key_file), "certificate", cause), report
    files = "--ca-file", broker.folder / "ca.pem", "--cert-file", certificate, "--key-file", key
    url = broker.url.replace("mqtt", "mqtts")
    launch("lotwatch", "receive", "--broker", url, "--out", tmp_path / "out", *files).says("listening").stop()
