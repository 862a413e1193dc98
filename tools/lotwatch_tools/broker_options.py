"""The options of every command that talks to a broker."""

import inspect
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from lotwatch_edge.link.settings import MqttSettings
from lotwatch_edge.link.topics import CAMERA_ID
from lotwatch_hw.errors import InputError

PASSWORD_VARIABLE = "LOTWATCH_MQTT_PASSWORD"

# `--camera A B`: an option takes one value, so the others arrive as arguments.
Cameras = Annotated[list[str], typer.Option("--camera", metavar="ID...", help="One camera or several.")]
MoreCameras = Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")]


def camera_ids(cameras: list[str], more: list[str] | None) -> list[str]:
    ids = list(dict.fromkeys([*cameras, *(more or [])]))
    for camera in ids:
        if not CAMERA_ID.fullmatch(camera):
            raise InputError(f"--camera: {camera!r} is not a camera id, which has letters, digits, - and _")
    return ids


def broker_settings(
    broker: Annotated[str, typer.Option(metavar="URL", help="mqtt://HOST:PORT, or mqtts:// for TLS.")],
    username: Annotated[
        str | None, typer.Option(help=f"For the broker. The password is read from {PASSWORD_VARIABLE}.")
    ] = None,
    ca_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Trust this authority in place of the system's.")
    ] = None,
    cert_file: Annotated[Path | None, typer.Option(metavar="FILE", help="A client certificate.")] = None,
    key_file: Annotated[Path | None, typer.Option(metavar="FILE", help="The client certificate's key.")] = None,
    protocol: Annotated[Literal["5", "3.1.1"], typer.Option(help="The version of MQTT.")] = "5",
) -> MqttSettings:
    try:
        return MqttSettings(broker, protocol, username, os.environ.get(PASSWORD_VARIABLE), ca_file, cert_file, key_file)
    except ValueError as error:
        raise InputError(f"--broker: {error}") from error


def with_broker_options(command: Callable[..., None]) -> Callable[..., None]:
    """Offers the options of `broker_settings` in place of a command's parameter `settings`."""
    shared = inspect.signature(broker_settings).parameters
    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "settings"]

    @wraps(command)
    def run(**options: Any) -> None:
        settings = broker_settings(**{name: options.pop(name) for name in shared})
        command(settings=settings, **options)

    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in [*own, *shared.values()]]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
