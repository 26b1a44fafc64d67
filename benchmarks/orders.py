"""The 22 checks of the orders table, as facts from which each tool's version is written."""

from statistics import median
from timeit import repeat

NOT_NULL = "order_id customer_id ordered_at shipped_at status country channel sku email quantity amount".split()  # noqa: SIM905
RANGES = {"quantity": (1, 10), "amount": (0, 500), "discount": (0, 0.3), "customer_id": (0, 1_000_000)}
SETS = {
    "status": ["placed", "shipped", "completed", "returned", "return_pending"],
    "country": ["US", "DE", "FR", "GB", "JP", "BR", "IN", "CA"],
    "channel": ["web", "app", "store"],
}
PATTERNS = {"sku": "SKU-[0-9]{5}", "email": "[a-z0-9.]+@[a-z0-9.]+"}


def checks(dq):
    return [
        *(dq.not_null(column) for column in NOT_NULL),
        *(dq.between(column, *ends) for column, ends in RANGES.items()),
        *(dq.in_set(column, values) for column, values in SETS.items()),
        *(dq.matches(column, pattern) for column, pattern in PATTERNS.items()),
        dq.guard("shipped_at >= ordered_at"),
        dq.unique("order_id"),
    ]


def warm_time(work):
    """The median of repeated calls in one process, in seconds."""
    return median(repeat(work, number=1, repeat=12)[2:])
