"""Findings, and what a report leaves out, in words that accuse nobody."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from printproxy.receipts.extract.record import Kind
from printproxy.receipts.reports.document import CountedAs
from printproxy.receipts.reports.finding import Finding, FindingKind, Findings
from printproxy.receipts.reports.selection import Selection
from printproxy.receipts.reports.totals import Totals
from printproxy.system.language import translatable, translations
from printproxy.system.period import Calendar

TITLES = {
    FindingKind.BILL_NEVER_PAID: translatable("Bill with no payment"),
    FindingKind.PAID_LESS_THAN_BILLED: translatable("Paid less than billed"),
    FindingKind.VOID_AFTER_BILL: translatable("Void after the bill"),
    FindingKind.SERVED_NOT_BILLED: translatable("Ordered and not billed"),
    FindingKind.DRAWER_WITHOUT_SALE: translatable("Drawer opened with no sale"),
    FindingKind.REFUND_WITHOUT_SALE: translatable("Refund with no sale"),
    FindingKind.REPEATED_COPY: translatable("Printed again and again"),
    FindingKind.NUMBER_GAP: translatable("Numbers skipped"),
    FindingKind.NOT_RECORDING: translatable("Gap in recording"),
    FindingKind.CLOCK_CHANGED: translatable("Clock changed"),
    FindingKind.ERASED: translatable("Receipts erased"),
}


@dataclass(frozen=True)
class Caveat:
    text: str
    selection: Selection | None = None  # of the receipts that it is about
    count: int = 0


class Wording:
    def __init__(
        self, language: str, calendar: Calendar, money: Callable[[Decimal], str] = str
    ) -> None:
        catalogue = translations(language)
        self.gettext, self.ngettext = catalogue.gettext, catalogue.ngettext
        self._calendar, self._money = calendar, money

    def title(self, kind: FindingKind) -> str:
        return self.gettext(TITLES[kind])

    def sentence(self, finding: Finding) -> str:
        values = {"amount": finding.amount, **finding.details}
        blanks = {
            name: self._money(value) if isinstance(value, Decimal) else value
            for name, value in values.items()
        }
        if finding.kind is FindingKind.NOT_RECORDING:
            blanks |= {end: self._time(str(blanks[end])) for end in ("since", "until")}
            blanks["length"] = self._length(int(finding.details["minutes"]) * 60)
        elif finding.kind is FindingKind.CLOCK_CHANGED:
            blanks["length"] = self._length(abs(int(finding.details["seconds"])))
        text = self._text(finding) % blanks
        if not finding.table:
            return text
        return self.gettext("Table %(table)s: %(text)s") % {"table": finding.table, "text": text}

    def report_caveats(self, totals: Totals) -> list[Caveat]:
        """The first three are always there."""
        ngettext, count = self.ngettext, totals.count

        def counted(kind: CountedAs, text: str) -> Caveat:
            return Caveat(text % {"count": count(kind)}, Selection(counted_as=[kind]), count(kind))

        unchecked = ngettext(
            "%(count)s total is counted though nothing else on its receipt confirms it.",
            "%(count)s totals are counted though nothing else on their receipts confirms them.",
            totals.unchecked,
        )
        undated = ngettext(
            "%(count)s receipt may belong to another day, because the clock was not set.",
            "%(count)s receipts may belong to another day, because the clock was not set.",
            totals.undated,
        )
        texts = {
            CountedAs.UNREAD: ngettext(
                "%(count)s receipt could not be read, and is not counted.",
                "%(count)s receipts could not be read, and are not counted.",
                count(CountedAs.UNREAD),
            ),
            CountedAs.UNRECOGNISED: ngettext(
                "%(count)s slip shows amounts but is not a sale or a bill, and is not counted.",
                "%(count)s slips show amounts but are not sales or bills, and are not counted.",
                count(CountedAs.UNRECOGNISED),
            ),
            CountedAs.COPY: ngettext(
                "%(count)s copy is not counted again.",
                "%(count)s copies are not counted again.",
                count(CountedAs.COPY),
            ),
            CountedAs.NOT_PRINTED: ngettext(
                "%(count)s ticket did not reach its printer, and is not counted.",
                "%(count)s tickets did not reach their printer, and are not counted.",
                count(CountedAs.NOT_PRINTED),
            ),
            CountedAs.DELETED: ngettext(
                "%(count)s receipt has been deleted, and is not counted.",
                "%(count)s receipts have been deleted, and are not counted.",
                count(CountedAs.DELETED),
            ),
        }
        caveats = [
            Caveat(self.gettext("This counts only what was printed through printproxy.")),
            counted(CountedAs.UNREAD, texts.pop(CountedAs.UNREAD)),
            Caveat(
                unchecked % {"count": totals.unchecked},
                Selection(only_unchecked=True),
                totals.unchecked,
            ),
            *(counted(kind, text) for kind, text in texts.items() if count(kind)),
        ]
        if totals.pre_bills > 2 * totals.sales:
            text = ngettext(
                "%(count)s bill shows no payment, and is not counted. Sales may print elsewhere.",
                "%(count)s bills show no payment, and are not counted. Sales may print elsewhere.",
                totals.pre_bills,
            )
            bills = Selection(counted_as=[CountedAs.NO_MONEY], kind=Kind.PRE_BILL)
            caveats.append(Caveat(text % {"count": totals.pre_bills}, bills, totals.pre_bills))
        if totals.undated:
            caveats.append(
                Caveat(
                    undated % {"count": totals.undated},
                    Selection(only_undated=True),
                    totals.undated,
                )
            )
        return caveats

    def findings_caveats(self, findings: Findings) -> list[str]:
        caveats = []
        if findings.open_bills:
            text = self.ngettext(
                "%(count)s bill is not paid in full yet, and its table may still be open.",
                "%(count)s bills are not paid in full yet, and their tables may still be open.",
                findings.open_bills,
            )
            caveats.append(text % {"count": findings.open_bills})
        if kinds := [self.title(kind) for kind in FindingKind if kind in findings.withheld]:
            text = self.gettext(
                "These were not looked for everywhere, because here they look like ordinary "
                "service, as when sales print on a printer that printproxy does not see: %(kinds)s."
            )
            caveats.append(text % {"kinds": ", ".join(kinds)})
        return caveats

    def _text(self, finding: Finding) -> str:
        _, ngettext, details = self.gettext, self.ngettext, finding.details
        count = int(details.get("count", 1))
        match finding.kind:
            case FindingKind.BILL_NEVER_PAID:
                return _("A bill of %(amount)s was printed, and no payment for it.")
            case FindingKind.PAID_LESS_THAN_BILLED:
                return _("The bill was %(billed)s and the payment %(paid)s: %(amount)s less.")
            case FindingKind.VOID_AFTER_BILL if details["items"]:
                return _("After a bill of %(billed)s, a void was printed for %(items)s.")
            case FindingKind.VOID_AFTER_BILL:
                return _("After a bill of %(billed)s, a void was printed.")
            case FindingKind.SERVED_NOT_BILLED:
                return _("Ordered, and on no bill or void: %(items)s, worth about %(amount)s.")
            case FindingKind.DRAWER_WITHOUT_SALE:
                return ngettext(
                    "The cash drawer was opened, with no cash sale printed around that time.",
                    "The cash drawer was opened %(count)s times, with no cash sale printed around "
                    "that time.",
                    count,
                )
            case FindingKind.REFUND_WITHOUT_SALE if "sold" in details:
                return _("The refunds for a sale of %(sold)s come to %(amount)s more than that.")
            case FindingKind.REFUND_WITHOUT_SALE:
                return _("A refund of %(amount)s was printed, and the archive has no sale for it.")
            case FindingKind.REPEATED_COPY:
                return _("The same receipt for %(amount)s was printed %(count)s times.")
            case FindingKind.NUMBER_GAP:
                return ngettext(
                    "Sale %(after)s follows sale %(before)s: one number was not printed.",
                    "Sale %(after)s follows sale %(before)s: %(count)s numbers were not printed.",
                    count,
                )
            case FindingKind.NOT_RECORDING if not details["until"]:
                return _("Nothing has been recorded since %(since)s (%(length)s).")
            case FindingKind.NOT_RECORDING if details["was_stopped"]:
                return _(
                    "printproxy was stopped from %(since)s to %(until)s (%(length)s), "
                    "so nothing was recorded."
                )
            case FindingKind.NOT_RECORDING:
                return _(
                    "printproxy lost power or was killed after %(since)s, and recorded nothing "
                    "until %(until)s (up to %(length)s)."
                )
            case FindingKind.CLOCK_CHANGED if int(details["seconds"]) < 0:
                return _("The box's clock was set back by %(length)s.")
            case FindingKind.CLOCK_CHANGED:
                return _("The box's clock was set forward by %(length)s.")
            case FindingKind.ERASED:
                return ngettext(
                    "A receipt was erased from the archive, for this reason: %(reason)s",
                    "%(count)s receipts were erased from the archive, for this reason: %(reason)s",
                    count,
                )

    def _time(self, utc_stamp: str) -> str:
        return utc_stamp and self._calendar.to_the_minute(utc_stamp)

    @staticmethod
    def _length(seconds: int) -> str:
        """In symbols, which every language has."""
        hours, minutes = divmod(round(seconds / 60), 60)
        if seconds < 60:
            return f"{seconds} s"
        return " ".join([f"{hours} h"] * bool(hours) + [f"{minutes} min"] * bool(minutes))
