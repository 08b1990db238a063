"""What each kind of alert says to an owner: what happened, and what to do."""

from dataclasses import dataclass
from gettext import NullTranslations

from printproxy.archive.ledger.records import Fields
from printproxy.system import clock
from printproxy.system.language import translatable, translations

# A title and advice for each kind. None stands for a text that depends on the facts.
_TEXTS = {
    "stopped": (
        translatable("Nothing can print: printproxy is not running"),
        translatable("Restart the box. If that does not help, call your installer."),
    ),
    "epos": (
        translatable("Tills that print by ePOS cannot print"),
        translatable("Restart the box. If that does not help, call your installer."),
    ),
    "monitor": (
        translatable("Alerts are not being watched or sent"),
        translatable("Printing does not depend on this. Tell your installer."),
    ),
    "route_failed": (
        translatable("%(name)s cannot take tickets: its service is down"),
        translatable("If this lasts, restart the box or call your installer."),
    ),
    "address_missing": (
        translatable("Tills cannot reach %(name)s: the box does not have the address %(address)s"),
        translatable("Check the box's network cable. Another device may have taken the address."),
    ),
    "not_allowed": (
        translatable("%(name)s turned away the device at %(address)s"),
        translatable("If that is a till, its tickets are not printing. Tell your installer."),
    ),
    "unreachable": (translatable("%(name)s does not answer"), None),
    "waiting": (None, None),
    "redirected": (translatable("The tickets of %(name)s are printing on %(backup)s"), None),
    "paper_out": (
        translatable("%(name)s is out of paper"),
        translatable("Load paper. Do not switch it off, and do not reprint: no ticket is lost."),
    ),
    "cover_open": (
        translatable("%(name)s has its cover open"),
        translatable("Close it. Do not switch it off, and do not reprint: no ticket is lost."),
    ),
    "printer_error": (
        translatable("%(name)s reports a fault"),
        translatable("Look for jammed paper. If you switch it off, it loses the tickets it holds."),
    ),
    "offline": (
        translatable("%(name)s has stopped printing"),
        translatable("Check its paper, its cover and its lights."),
    ),
    "paper_low": (translatable("%(name)s is low on paper"), translatable("Have a new roll ready.")),
    "stranded": (
        translatable("%(name)s did not print %(ticket)s"),
        translatable("It was sent at %(time)s. It is not held: reprint it if it is still needed."),
    ),
    "uncertain": (
        translatable("%(name)s may not have printed %(ticket)s"),
        translatable("It was sent at %(time)s. Look for it, and reprint it if it is missing."),
    ),
    "orphaned_queue": (
        None,
        translatable("Reprint them on another printer, or ask your installer to cancel them."),
    ),
    "storage": (
        translatable("Tills are refused, because the box cannot store tickets"),
        translatable("Its disk is full or failing. Call your installer now."),
    ),
    "archive_delayed": (
        translatable("The tickets of %(name)s print, but do not reach the archive"),
        translatable("They are kept until they can. Tell your installer."),
    ),
    "needs_profile": (
        translatable("%(name)s is not fully set up"),
        translatable("It cannot stand in for another printer, or take ePOS. Tell your installer."),
    ),
    "low_disk": (
        translatable("The box's disk is almost full"),
        translatable("Printing goes on for now, without text and PDF copies. Call your installer."),
    ),
    "disk_filling": (
        None,
        translatable("When it is full, nothing can print. Ask your installer for a larger one."),
    ),
    "clock_not_set": (
        translatable("The box does not know what time it is"),
        translatable(
            "Connect it to the internet before you switch it off, and times will be corrected."
        ),
    ),
    "not_recording": (
        translatable("Nothing was recorded from %(time)s to %(end)s"),
        translatable("The box was off or stopped. If you know why, say so under Findings."),
    ),
    "time_unknown": (
        None,
        translatable("The box was switched off before its clock was set. Nothing is lost."),
    ),
    "verification": (
        None,
        translatable("A file was changed, lost or added. Printing goes on. Tell your installer."),
    ),
    "offsite": (
        translatable("The off-site copy is not up to date"),
        translatable("Check the internet connection. If that works, tell your installer."),
    ),
    "webhook": (
        translatable("%(setting)s is not taking events"),
        translatable("They are kept and sent again."),
    ),
    "webhook_gone": (
        translatable("%(setting)s wants no more events"),
        translatable("They are kept, and none is sent. Tell your installer."),
    ),
    "webhook_refused": (
        None,
        translatable("What it refused is set aside, and the rest is sent. Tell your installer."),
    ),
    "notification": (
        translatable("Messages to %(service)s cannot be sent"),
        translatable("They are kept and sent again. Check the internet connection."),
    ),
    "heartbeat": (
        translatable("The service that watches this box cannot be reached"),
        translatable("It may report the box as dead. Check the internet connection."),
    ),
}
_TICKETS = {
    "kitchen_order": translatable("the order for table %(table)s"),
    "void": translatable("the cancellation for table %(table)s"),
    "pre_bill": translatable("the bill for table %(table)s"),
    "sale": translatable("the receipt for table %(table)s"),
}
_ANY_TICKET = translatable("the ticket for table %(table)s")


@dataclass(frozen=True)
class Wording:
    title: str  # with no full stop
    advice: str = ""
    excerpt: str = ""  # the first lines of the ticket that is meant
    detail: str = ""  # for the installer, in English


def describe(kind: str, facts: Fields, language: str) -> Wording:
    if "sentence" in facts:
        return Wording(facts["sentence"])
    words = translations(language)
    title, advice = _TEXTS[kind]
    values = {**facts, "ticket": _ticket(facts, words)}
    for blank, fact in (("time", "at"), ("end", "until")):
        if fact in facts:
            values[blank] = _time(facts[fact])
    return Wording(
        (words.gettext(title) if title else _counted_title(kind, facts["count"], words)) % values,
        words.gettext(advice) % values if advice else _ADVICE[kind](facts, words),
        f"“{' / '.join(facts['lines'])}”" if facts.get("lines") else "",
        facts.get("detail", ""),
    )


def _counted_title(kind: str, count: int, words: NullTranslations) -> str:
    return {
        "waiting": words.ngettext(
            "%(name)s has %(count)s ticket waiting", "%(name)s has %(count)s tickets waiting", count
        ),
        "orphaned_queue": words.ngettext(
            "%(count)s ticket for %(name)s can no longer be sent",
            "%(count)s tickets for %(name)s can no longer be sent",
            count,
        ),
        "disk_filling": words.ngettext(
            "The box's disk will be full in about %(count)s day",
            "The box's disk will be full in about %(count)s days",
            count,
        ),
        "time_unknown": words.ngettext(
            "The time of %(count)s ticket is unknown",
            "The time of %(count)s tickets is unknown",
            count,
        ),
        "verification": words.ngettext(
            "The archive failed its check, with %(count)s problem",
            "The archive failed its check, with %(count)s problems",
            count,
        ),
        "webhook_refused": words.ngettext(
            "%(setting)s refused %(count)s event", "%(setting)s refused %(count)s events", count
        ),
    }[kind]


def _ticket(facts: Fields, words: NullTranslations) -> str:
    if not facts.get("table"):
        return words.gettext("a ticket")
    return words.gettext(_TICKETS.get(facts["ticket_kind"], _ANY_TICKET)) % facts


def _while_unreachable(facts: Fields, words: NullTranslations) -> str:
    advice = words.gettext("It was lost at %(time)s. Check its power and its network cable.")
    advice %= {"time": _time(facts["at"])}
    if not (count := facts["count"]):
        return advice
    if facts["hold_seconds"] is None:
        held = words.ngettext(
            "Do not reprint: %(count)s held ticket will print when it is back.",
            "Do not reprint: %(count)s held tickets will print when it is back.",
            count,
        )
    else:
        held = words.ngettext(
            "Do not reprint: %(count)s held ticket will print if it is back within %(limit)s.",
            "Do not reprint: %(count)s held tickets will print if it is back within %(limit)s.",
            count,
        )
    limit = _duration(facts["hold_seconds"] or 0, words)
    return f"{advice} {held % {'count': count, 'limit': limit}}"


def _while_waiting(facts: Fields, words: NullTranslations) -> str:
    if facts["is_behind_till"]:
        return words.gettext("Do not reprint: a till is using the printer, and they print next.")
    return words.gettext("Do not reprint: check its paper and cover, and they will print.")


def _while_redirected(facts: Fields, words: NullTranslations) -> str:
    if facts["operator"]:
        advice = words.gettext(
            "%(operator)s sent them there at %(time)s, until they are brought home."
        )
    else:
        advice = words.gettext("Look for them there. They go home when %(name)s is ready again.")
    if facts["count"]:
        advice += " " + words.ngettext(
            "%(count)s ticket was already in %(name)s, and was not sent on: check it.",
            "%(count)s tickets were already in %(name)s, and were not sent on: check them.",
            facts["count"],
        )
    return advice % {**facts, "time": _time(facts["at"])}


_ADVICE = {
    "unreachable": _while_unreachable,
    "waiting": _while_waiting,
    "redirected": _while_redirected,
}


def _duration(seconds: float, words: NullTranslations) -> str:
    if seconds < 120:
        count = round(seconds)
        return words.ngettext("%(count)s second", "%(count)s seconds", count) % {"count": count}
    count = int(seconds // 60)
    return words.ngettext("%(count)s minute", "%(count)s minutes", count) % {"count": count}


def _time(utc_stamp: str) -> str:
    """With its date, unless that is today's."""
    day, time = clock.local(utc_stamp).split()
    is_today = clock.local(clock.stamp()).startswith(day)
    return time[:5] if is_today else f"{time[:5]}, {day}"
