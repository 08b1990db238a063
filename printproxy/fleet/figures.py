"""The sites' figures side by side. Amounts are added up only within one currency."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from printproxy.fleet.sites import SiteRecord
from printproxy.receipts.extract.record import Kind
from printproxy.receipts.reports.finding import Finding, FindingKind, Findings
from printproxy.receipts.reports.recording import Gap
from printproxy.receipts.reports.totals import Totals, added
from printproxy.receipts.reports.wording import Wording
from printproxy.system.errors import UsageError
from printproxy.system.period import DAY, Period


class Span(NamedTuple):
    """Of a site's days, with both ends."""

    first: date = date.min
    last: date = date.max

    @classmethod
    def parse(cls, since: str | None, until: str | None, site: SiteRecord) -> "Span":
        """`today` is the site's own. With neither end, it is today."""
        calendar = site.calendar
        period = Period.parse(*((since, until) if since or until else ("today",) * 2), calendar)
        ends = [end for end in (period.since, period.until) if end not in ("", Period.until)]
        if any(calendar.start_of(calendar.day_of(end)) != end for end in ends):
            raise UsageError("head office counts whole days: leave out the time")
        return cls(
            calendar.day_of(period.since) if period.since else date.min,
            calendar.day_of(period.until) - DAY if period.until != Period.until else date.max,
        )


@dataclass
class SiteFigures:
    site: SiteRecord
    span: Span
    totals: Totals = field(default_factory=Totals)
    by_day: dict[date, Totals] = field(default_factory=dict)  # with no breakdowns
    gaps: list[Gap] = field(default_factory=list)
    days_with_findings: list[date] = field(default_factory=list)
    unexplained: int = 0
    open_bills: int = 0
    withheld: frozenset[FindingKind] = frozenset()

    @property
    def has_figures(self) -> bool:
        """Without them its takings are unknown, which is not the same as none."""
        return self.site.as_of is not None

    @property
    def is_in_a_total(self) -> bool:
        return self.has_figures and bool(self.site.currency) and not self.site.goes_on_as

    def unseen_sales(self, wording: Wording) -> list[str]:
        """The caveat that says so, if its bills print here and its sales seem not to."""
        caveats = wording.report_caveats(self.totals)
        return [
            one.text for one in caveats if one.selection and one.selection.kind is Kind.PRE_BILL
        ]

    def findings(self, found: Sequence[Finding]) -> Findings:
        return Findings(tuple(found), self.withheld, self.open_bills)


@dataclass(frozen=True)
class CurrencyTotal:
    currency: str
    sites: list[SiteFigures]

    @property
    def totals(self) -> Totals:
        return added(one.totals for one in self.sites)


def by_currency(figures: Sequence[SiteFigures]) -> list[CurrencyTotal]:
    """The one with most sites first."""
    groups: Mapping[str, list[SiteFigures]] = {
        currency: [one for one in figures if one.is_in_a_total and one.site.currency == currency]
        for currency in sorted({one.site.currency for one in figures if one.site.currency})
    }
    found = [CurrencyTotal(currency, sites) for currency, sites in groups.items() if sites]
    return sorted(found, key=lambda one: -len(one.sites))


def counts_of(figures: Sequence[SiteFigures]) -> Totals:
    """For the caveats of all sites. It has no amounts, which may be of several currencies."""
    whole = added(one.totals for one in figures if not one.site.goes_on_as)
    return Totals(whole.counts, unchecked=whole.unchecked, undated=whole.undated)


def in_no_total(figures: Sequence[SiteFigures]) -> list[SiteFigures]:
    return [one for one in figures if not one.is_in_a_total]
