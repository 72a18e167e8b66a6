"""Rows with awkward partition values, for the tests that exchange tables with other engines."""

from datetime import date, timedelta
from decimal import Decimal

SHOPS = ["..", ".", "/", "a/../b", "a=b", "%", "%41", "100%25", " a b ", "*?[{,}]", "\\", "a\nb"]
SHOPS += ["\"#':^", "искра 火花", "a+b", "_x", ".x", None]
SALES = [
    {
        "id": i,
        "shop": SHOPS[i % len(SHOPS)],
        "day": date(2026, 1, 1) + timedelta(i % 4) if i % 4 else None,
        "amount": i / 4,
    }
    for i in range(2 * len(SHOPS))
]


def plain(rows):
    """Rows as StoreCase.read_table gives them."""

    def value(each):
        return (
            Decimal(str(each))
            if isinstance(each, float)
            else str(each)
            if isinstance(each, date)
            else each
        )

    rows = sorted(rows, key=lambda row: row["id"])
    return [{name: value(each) for name, each in row.items() if each is not None} for row in rows]
