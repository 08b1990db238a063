from typing import Annotated

import typer

from printproxy.remote.control_stream.terminal import StateFolder, with_records


def command(client_id: Annotated[str, typer.Argument(metavar="ID")], state: StateFolder) -> None:
    """Withdraw an agent's token. It gets no further job, and its stream ends."""
    with_records(state, lambda records: records.remove_agent(client_id))
