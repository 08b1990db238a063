from decimal import Decimal

import pytest

from printproxy.monitor.amounts import written_amount


@pytest.mark.parametrize(
    ("amount", "language", "written"),
    [("1234.5", "it", "1.234,50"), ("60000", "en", "60,000"), ("-12.345", "en", "−12.345")],
)
def test_an_amount_keeps_the_decimals_of_its_till(amount, language, written):
    assert written_amount(Decimal(amount), language) == written
