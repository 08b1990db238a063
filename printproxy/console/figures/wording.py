"""Amounts, times and the names of things, as the pages of figures write them."""

from datetime import date
from decimal import Decimal

from babel.numbers import format_decimal

from printproxy.console import words
from printproxy.monitor.amounts import written_amount
from printproxy.receipts.export.names import KINDS, PAYMENTS, REMARKS
from printproxy.receipts.extract.record import Kind
from printproxy.receipts.reports.document import UNKNOWN, CountedAs, Document
from printproxy.receipts.reports.wording import Wording
from printproxy.system.period import Calendar


class PageWording(Wording):
    """Templates have it as `say`."""

    def __init__(self, language: str, calendar: Calendar) -> None:
        super().__init__(language, calendar, self.money)
        self.language, self.calendar = language, calendar

    def money(self, amount: Decimal) -> str:
        return written_amount(amount, self.language)

    def rounded(self, amount: Decimal) -> str:
        """Short enough to stand over a bar."""
        for size, suffix in ((10**6, "M"), (1000, "k")):
            if abs(amount) >= 10 * size:
                return f"{round(amount / size)}{suffix}"
        return str(round(amount))

    def quantity(self, value: Decimal) -> str:
        return format_decimal(value, locale=self.language)

    def time(self, utc_stamp: str) -> str:
        return f"{self.calendar.local(utc_stamp):%H:%M}"

    def day(self, day: date, pattern: str = "EEEE d MMMM") -> str:
        """The year is added if it is not this one."""
        pattern += " y" * (day.year != self.calendar.today().year)
        return words.date(day, pattern, language=self.language)

    def days(self, first: date, last: date) -> str:
        return " – ".join(self.day(one, "EEE d MMM") for one in dict.fromkeys((first, last)))

    def kind(self, kind: Kind) -> str:
        return self.gettext(KINDS[kind])

    def payment(self, method: str) -> str:
        return self.gettext(PAYMENTS[method]) if method in PAYMENTS else method

    def operator(self, name: str) -> str:
        return self.payment(UNKNOWN) if name == UNKNOWN else name

    def counted(self, counted_as: CountedAs) -> str:
        return self.gettext(REMARKS[counted_as]) if counted_as in REMARKS else ""

    def total(self, document: Document) -> str:
        """Money that went back is negative, however the till printed it."""
        if document.reading.total is None:
            return ""
        is_back = document.kind is Kind.REFUND or document.counted_as is CountedAs.REFUND
        return self.money(-document.amount if is_back else document.amount)
