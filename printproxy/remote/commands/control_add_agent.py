from typing import Annotated

import typer

from printproxy.remote.control_stream.terminal import StateFolder, with_records


def command(client_id: Annotated[str, typer.Argument(metavar="ID")], state: StateFolder) -> None:
    """Register an agent with the controller and print its token.

    The token is shown only this once. Any earlier token of that agent stops working.
    """
    print(with_records(state, lambda records: records.add_agent(client_id), create=True))
