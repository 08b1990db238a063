"""DELIVERY_MODE=transparent_duplex, as a route sees it."""

from printproxy.relay.capture import Origin
from printproxy.relay.context import RouteContext
from printproxy.relay.peer import Peer
from printproxy.relay.probe import keep_probing
from printproxy.relay.session import Session


class Duplex:
    def __init__(self, context: RouteContext) -> None:
        self._context = context

    @property
    def can_accept(self) -> bool:
        """Not before the first probe has answered: the printer may be off."""
        reachable = self._context.dialer.reachable
        return not self._context.settings.probe_interval if reachable is None else reachable

    async def serve(self, client: Peer, origin: Origin) -> None:
        await Session(self._context, client, origin).run()

    async def run(self) -> None:
        await keep_probing(self._context)

    async def finish(self) -> None:
        """The sessions are all there is to wait for."""

    def on_sealed(self) -> None:
        """A sealed duplex job is never sent again."""
