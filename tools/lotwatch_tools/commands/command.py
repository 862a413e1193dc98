"""`lotwatch command`."""

from typing import Annotated, Literal

import typer

from lotwatch_edge.link.settings import MqttSettings
from lotwatch_hw.errors import FailureError
from lotwatch_tools.broker_options import Cameras, MoreCameras, camera_ids, with_broker_options


@with_broker_options
def command(
    settings: MqttSettings,
    name: Annotated[
        Literal["accept-view"], typer.Argument(help="accept-view: a moved camera takes its new view as the right one.")
    ],
    cameras: Cameras,
    more_cameras: MoreCameras = None,
    timeout: Annotated[int, typer.Option(min=1, metavar="SECONDS", help="How long to wait for the verdicts.")] = 30,
) -> None:
    """Give cameras a command, and wait for each one's verdict."""
    ids = camera_ids(cameras, more_cameras)
    from lotwatch_tools.receiver.commanding import give_command
    from lotwatch_tools.receiver.wording import count, harmless

    failed = 0
    for errand in give_command(settings, name.replace("-", "_"), ids, timeout):
        if errand.reply and errand.reply.outcome == "done":
            verdict = "done"
        else:
            failed += 1
            verdict = f"refused: {errand.reply.reason}" if errand.reply else errand.silence
        print(harmless(f"{errand.camera}: {verdict}"), flush=True)
    if failed:
        raise FailureError(f"{failed} of {count(len(ids), 'camera')} did not confirm {name}")
