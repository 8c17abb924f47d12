"""Cuts text to a number of bytes, and says that it did."""


def clip(text: str, limit: int, *, head_share: float = 0.5) -> str:
    """Keep the start and the end."""
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return text
    room = max(0, limit - 40)
    head = int(room * head_share)
    start, end = data[:head].decode(errors="ignore"), data[len(data) - (room - head) :].decode(errors="ignore")
    return f"{start}\n[{len(data) - room:,} bytes left out]\n{end}"


def first_that_fit(entries: list[str], limit: int) -> list[str]:
    kept = []
    for entry in entries:
        limit -= len(entry.encode(errors="replace")) + 1
        if limit < 0:
            break
        kept.append(entry)
    return kept


def last_that_fit(entries: list[str], limit: int) -> list[str]:
    return first_that_fit(entries[::-1], limit)[::-1]
