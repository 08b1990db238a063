"""What must be said of a site wherever its figures are shown, or are not."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from printproxy.fleet.sites import SiteAlert, SiteRecord, with_successors
from printproxy.monitor.wording import describe
from printproxy.system import clock
from printproxy.system.ages import age_of
from printproxy.system.language import translatable, translations

# A site reports every five minutes. Release 0.1.0 sends only its ledger's hourly heartbeat.
SILENT_AFTER, SILENT_WITHOUT_REPORTS, SYNC_IS_OLD_AFTER = 20 * 60, 80 * 60, 3600


class State(StrEnum):
    """The gravest first."""

    FAILED = "failed"
    NO_KEY = "no_key"
    NOT_SYNCED = "not_synced"
    SILENT = "silent"
    TROUBLE = "trouble"
    UNFINISHED = "unfinished"
    WARNING = "warning"
    OLD_RELEASE = "old_release"
    REPLACED = "replaced"
    OK = "ok"

    @property
    def tone(self) -> str:
        return "good" if self is State.OK else "bad" if self in _GRAVE else "warn"

    @property
    def casts_doubt(self) -> bool:
        """The site's figures may be short, or wrong."""
        return self in (*_GRAVE[:-1], State.UNFINISHED)


_GRAVE = (State.FAILED, State.NO_KEY, State.NOT_SYNCED, State.SILENT, State.TROUBLE)
LABELS = {
    State.FAILED: translatable("Failed verification"),
    State.NO_KEY: translatable("No key"),
    State.NOT_SYNCED: translatable("Not synced"),
    State.SILENT: translatable("Silent"),
    State.TROUBLE: translatable("In trouble"),
    State.UNFINISHED: translatable("Still copying"),
    State.WARNING: translatable("Needs a look"),
    State.OLD_RELEASE: translatable("No health reports"),
    State.REPLACED: translatable("Replaced"),
    State.OK: translatable("Working"),
}


@dataclass(frozen=True)
class Notice:
    state: State
    text: str
    detail: str = ""  # for the installer, in English


@dataclass(frozen=True)
class Condition:
    site: SiteRecord
    notices: list[Notice]  # the gravest first

    @property
    def state(self) -> State:
        return self.notices[0].state if self.notices else State.OK

    @property
    def is_in_doubt(self) -> bool:
        return any(one.state.casts_doubt for one in self.notices)


def conditions(sites: Sequence[SiteRecord], language: str) -> list[Condition]:
    sites, order, _ = with_successors(sites), list(State), translations(language).gettext
    current = [site for site in sites if site.first_key and not site.goes_on_as]
    keys, found = Counter(site.first_key for site in current), []
    for site in sites:
        notices = [*_of_copy(site, language), *_of_reports(site, language)]
        if site.goes_on_as:
            text = _("Its history goes on as %(site)s, so it is in no total.")
            notices = [one for one in notices if one.state is State.FAILED]
            notices.append(Notice(State.REPLACED, text % {"site": site.goes_on_as}))
        elif keys[site.first_key] > 1:
            twin = next(it for it in current if it.first_key == site.first_key and it is not site)
            text = _("It has the same key as %(site)s, so what they share counts twice.")
            notices.append(Notice(State.WARNING, text % {"site": twin.name}))
        found.append(Condition(site, sorted(notices, key=lambda one: order.index(one.state))))
    return found


def _of_copy(site: SiteRecord, language: str) -> Iterator[Notice]:
    _ = translations(language).gettext

    def time(utc_stamp: str) -> dict[str, str]:
        return {"time": site.calendar.to_the_minute(utc_stamp)}

    if not site.has_key:
        text = _("Without its public key, %(file)s, it cannot be checked and has no figures.")
        yield Notice(State.NO_KEY, text % {"file": f"{site.name}.pem"})
        return
    if site.flaws:
        text = _("Its copy failed verification, so it has no figures.")
        if site.as_of:
            text = _("Its copy failed verification. Its figures are those received up to %(time)s.")
            text %= time(site.as_of)
        more = [f"and {site.more_flaws:,} more"] * bool(site.more_flaws)
        yield Notice(State.FAILED, text, "; ".join(site.flaws + more))
    if not site.synced_at:
        yield Notice(State.NOT_SYNCED, _("No sync has read it yet."), site.error or "")
        return
    if site.error or age_of(site.synced_at) > SYNC_IS_OLD_AFTER:
        text = _("No sync has read it since %(time)s.") % time(site.synced_at)
        yield Notice(State.NOT_SYNCED, text, site.error or "")
    # As the last sync saw it: that head office has stopped looking says nothing of the site.
    limit = SILENT_AFTER if site.release else SILENT_WITHOUT_REPORTS
    if site.heard_at and silence_of(site) > limit:
        yield Notice(State.SILENT, _("Nothing has come since %(time)s.") % time(site.heard_at))
    if site.is_unfinished:
        yield Notice(State.UNFINISHED, _("It has more to send, so its figures may be short."))
    if site.new_key:
        text = _("It has changed to the key %(key)s. Confirm that, and get the new one.")
        yield Notice(State.WARNING, text % {"key": site.new_key})


def _of_reports(site: SiteRecord, language: str) -> Iterator[Notice]:
    _, zone = translations(language).gettext, {"zone": site.timezone}
    if site.heard_at and not site.release:
        text = _(
            "It sends no health reports, as release 0.1.0 does not. Until it is upgraded, its "
            "printers and currency are unknown, and its days start at midnight in %(zone)s."
        )
        yield Notice(State.OLD_RELEASE, text % zone)
    elif site.is_zone_assumed:
        text = _("It names no time zone, so %(zone)s is used. Set its TIMEZONE.")
        yield Notice(State.WARNING, text % zone)
    for alert in site.alerts:
        yield Notice(State.TROUBLE if alert.is_urgent else State.WARNING, *_worded(alert, language))
    if site.more_alerts:
        text = translations(language).ngettext(
            "It has %(count)s more alert.", "It has %(count)s more alerts.", site.more_alerts
        )
        yield Notice(State.WARNING, text % {"count": site.more_alerts})


def silence_of(site: SiteRecord) -> float:
    """In seconds, when it was last synced."""
    if not (site.synced_at and site.heard_at):
        return 0
    return (clock.milliseconds(site.synced_at) - clock.milliseconds(site.heard_at)) / 1000


def _worded(alert: SiteAlert, language: str) -> tuple[str, str]:
    try:
        words = describe(alert.kind, alert.facts, language)
    except (LookupError, TypeError, ValueError):  # the site runs another release
        return f"{alert.title}.", ""
    return f"{words.title}.", str(words.detail)
