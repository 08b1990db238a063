"""An amount as messages and pages write it, with no currency sign: receipts often lack one."""

from decimal import Decimal

from babel.numbers import format_decimal

MOST_PLACES = 3


def written_amount(amount: Decimal, language: str) -> str:
    """With as many decimals as the till prints."""
    places = min(max(-int(amount.as_tuple().exponent), 0), MOST_PLACES)
    places = places and max(places, 2)
    pattern = f"#,##0.{'0' * places}".rstrip(".")
    return format_decimal(amount or abs(amount), pattern, language).replace("-", "−")
