"""`lotwatch receive`."""

import io
import logging
import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from lotwatch_hw.errors import InputError


def receive(
    broker: Annotated[str, typer.Option(metavar="URL", help="mqtt://HOST:PORT, or mqtts:// for TLS.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets a folder for each camera.")],
    username: Annotated[
        str | None, typer.Option(help="For the broker. The password is read from LOTWATCH_MQTT_PASSWORD.")
    ] = None,
    ca_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Trust this authority in place of the system's.")
    ] = None,
    protocol: Annotated[Literal["5", "3.1.1"], typer.Option(help="The version of MQTT.")] = "5",
) -> None:
    """Print the cameras' alarms, and store them with their snapshots and clips, until Ctrl-C."""
    from lotwatch_edge.stopping import Stop, on_stop_signal

    stop = Stop()
    on_stop_signal(stop.request)
    from lotwatch_edge.link.settings import MqttSettings
    from lotwatch_tools.receiver.receiver import Receiver

    try:
        settings = MqttSettings(broker, protocol, username, os.environ.get("LOTWATCH_MQTT_PASSWORD"), ca_file)
    except ValueError as error:
        raise InputError(f"--broker: {error}") from error
    logging.basicConfig(format="lotwatch: %(message)s", level=logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # an alarm may hold letters that the terminal's encoding lacks
    receiver = Receiver(settings, out, stop)
    receiver.run()
    print(receiver.summary())
