# SPDX-License-Identifier: GPL-2.0
"""Read tracefs's own records by its own format files, as a witness for our fields."""

import re
from typing import NamedTuple

FIELD = re.compile(r"\tfield:(?P<type>.*?) ?(?P<name>\w+)(?P<array>\[.*\])?;"
                   r"\toffset:(?P<offset>\d+);\tsize:(?P<size>\d+);\tsigned:(?P<signed>\d);")
PADDING, TIME_EXTEND = 29, 30


class Format(NamedTuple):
    id: int
    fields: list    # of matches, without the common ones


def parse_format(text):
    fields = [field for field in FIELD.finditer(text) if not field["name"].startswith("common_")]
    return Format(int(re.search(r"^ID: (\d+)", text, re.MULTILINE)[1]), fields)


def records(data, page_size, word, order):
    """Yield the records in the pages of trace_pipe_raw."""
    def number(at, size=4):
        return int.from_bytes(data[at:at + size], order)

    for page in range(0, len(data), page_size):
        at = page + 8 + word
        end = at + number(page + 8, word) % (1 << 27)
        while at < end:
            kind = number(at) % 32 if order == "little" else number(at) >> 27
            start = at + (4 if kind else 8)
            at += 4 + (4 if kind >= TIME_EXTEND else 4 * kind if 0 < kind < PADDING
                       else number(at + 4))
            if kind < PADDING:
                yield data[start:at]


def raw_value(field, record, order):
    """Return a number, or the bytes of a string or an array."""
    start = int(field["offset"])
    end = start + int(field["size"])
    if "_loc " in field["type"]:
        length, offset = divmod(int.from_bytes(record[start:end], order), 1 << 16)
        start = offset + (end if "__rel_loc" in field["type"] else 0)
        return record[start:start + length]
    if field["array"] or end - start not in (1, 2, 4, 8):
        return record[start:end]
    return int.from_bytes(record[start:end], order)


def is_shown_as(value, text, field, order):
    """Whether our text says the same as a raw value."""
    if isinstance(value, int):
        bits = 8 * int(field["size"])
        negative = field["signed"] == "1" and value >> bits - 1 and "*" not in field["type"]
        return int(text, 0) == value - (negative << bits)
    if not text.startswith("{") or "char" in field["type"] and "0x" not in text:
        return text.encode().decode("unicode_escape").encode("latin-1") == value.split(b"\0")[0]
    numbers = [int(number, 0) for number in re.findall(r"\w+", text)]
    return value == b"".join(number.to_bytes(len(value) // len(numbers), order)
                             for number in numbers)
