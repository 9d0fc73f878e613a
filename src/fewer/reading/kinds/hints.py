"""What a column's name suggests. A name settles only what the values leave open."""

import re

_KEY = re.compile(
    r"(?i:(^|[\W_])(id|ids|pid|uid|uuid|guid|key|idx|zip|phone|sku|isbn|ssn)($|[\W_\d]))"
    r"|[a-z](Id|ID|Key|No|Number)$"
    r"|(?i:(^|[\W_])(no|nr|nbr|num|number|code)\.?$|#$|^(index|row|row_?names?|unnamed: ?\d+|__index_level_0__)$)"
    r"|(?i:^(user|customer|client|patient|order|item|product|row|record|sample|case|member|account)id$)"
)
_MOMENT = re.compile(
    r"(^|\b\w*)(time(stamp)?|date|datum|epoch)s?\b|\b(unix\w*|ts|dt|when|created|updated)\b|ed (at|on)$"
)
_DATE = re.compile(r"\b(date|datum|datetime|timestamp)\b|^day$")
_DURATION = re.compile(r"\b(duration|elapsed|length|spent|taken|total|wait\w*|lap|pace|run ?time|delay)\b")
_QUANTITY = re.compile(
    r"\b(year|yr|month|week|day|hour|minute|age|temp|temperature|celsius|kelvin|degree|angle|distance|dist|km|mile"
    r"|meter|metre|cm|mm|nm|depth|height|width|length|altitude|elevation|area|size|volume|weight|mass|kg|dose|speed"
    r"|pressure|voltage|frequency|hz|wavelength|percent|income|salary|wage|price|cost|amount|revenue|sale|population)s?\b"
)


def names_a_key(name: str) -> bool:
    return bool(_KEY.search(name))


def names_a_moment(name: str) -> bool:
    return bool(_MOMENT.search(_words(name))) and not names_a_duration(name)


def names_a_date(name: str) -> bool:
    return bool(_DATE.search(_words(name)))


def names_a_duration(name: str) -> bool:
    return bool(_DURATION.search(_words(name)))


def names_a_quantity(name: str) -> bool:
    return bool(_QUANTITY.search(_words(name))) and not names_a_key(name)


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W\d_]+", " ", name).lower().strip()
