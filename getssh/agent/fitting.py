"""As many whole entries as fit in a number of bytes."""

from tools.clipping import size


def first_that_fit(entries: list[str], limit: int) -> list[str]:
    kept = []
    for entry in entries:
        limit -= size(entry) + 1
        if limit < 0:
            break
        kept.append(entry)
    return kept


def last_that_fit(entries: list[str], limit: int) -> list[str]:
    return first_that_fit(entries[::-1], limit)[::-1]
