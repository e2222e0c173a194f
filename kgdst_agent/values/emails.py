"""Read email addresses, typed or spoken."""

import re

from email_validator import EmailNotValidError, validate_email

from kgdst_agent.errors import InvalidValueError
from kgdst_agent.values.scanning import only

_ADDRESS = re.compile(r"(?<![\w.+%-])\w[\w.+%'-]{0,63}@[\w-]+(?:\.[\w-]+)+")
_SIGNS = {"dot": ".", "underscore": "_", "dash": "-", "hyphen": "-", "plus": "+"}
_SPOKEN_SIGN = re.compile(rf" [(\[]?({'|'.join(_SIGNS)})[)\]]? ", re.IGNORECASE)
_SPOKEN_AT = re.compile(
    r"(?: [(\[]?at[)\]]? |[(\[]at[)\]]| ?@ ?)(?=[\w-]+\.[\w.-]++(?!@| at ))", re.IGNORECASE
)
_LEAD_IN = re.compile(
    r"(^|[,:]|\b(is|it'?s|to|at|use|try|e-?mail|address|or|and|not|yes|ok))\W*$", re.IGNORECASE
)


def read_email(text: str) -> str:
    addresses = find_emails(text)
    if not addresses:
        raise InvalidValueError("It must be an email address, such as name@example.com.")
    return only(addresses, "email address")


def find_emails(text: str) -> list[str]:
    found = _ADDRESS.findall(text) if not _SPOKEN_SIGN.search(text) else []
    addresses = []
    for address in found or _spoken(text) or _ADDRESS.findall(text):
        try:
            checked = validate_email(address, check_deliverability=False, test_environment=True)
        except EmailNotValidError:
            continue
        addresses.append(checked.normalized)
    return addresses


def _spoken(text: str) -> list[str]:
    text = _SPOKEN_SIGN.sub(lambda match: _SIGNS[match[1].lower()], " ".join(text.split()))
    text = re.sub(
        r"(?<![\w'\u2019])\w(?: \w\b)+", lambda letters: letters[0].replace(" ", ""), text
    )
    text = _SPOKEN_AT.sub("@", re.sub(r" \. ?", ".", text))
    # In "sam lee at example dot com", the address may or may not start at "sam".
    return [
        m[0]
        for m in _ADDRESS.finditer(text)
        if _LEAD_IN.search(text[max(m.start() - 20, 0) : m.start()])
    ]
