"""Numbers and lists in plain words."""

from collections.abc import Sequence


def counted(number: float, noun: str) -> str:
    """
    >>> counted(1, "room"), counted(2500, "cell")
    ('1 room', '2,500 cells')
    """
    return f"{round(number, 1):,.10g} {noun}{'' if number == 1 else 's'}"


def listed(items: Sequence[object], most: int = 4) -> str:
    """
    >>> listed("a"), listed("abc"), listed("abcdef")
    ('a', 'a, b and c', 'a, b, c and 3 more')
    """
    *head, last = items if len(items) <= most else [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return f"{', '.join(map(str, head))} and {last}" if head else str(last)
