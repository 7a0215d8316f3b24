"""Reads links, e-mail addresses and phone numbers, which a customer will act on."""

import re
from typing import NamedTuple

from hindgate.policies.values.value import Value

# Without a scheme or "www.", only these endings make a name a site, since "main.py" is none.
_ENDINGS = (
    "com|org|net|gov|edu|info|biz|io|ai|co|app|dev|shop|store|online|site|help|support|example"
    "|eu|uk|ie|ca|au|nz|de|at|ch|fr|es|it|nl|pt|br|mx|ar|cl|pe"
)
# The rest of a link, without the punctuation of its sentence.
_REST = r"""[^\s<>"'`|()\[\]\\]{0,2000}(?<![.,;:!?*_])"""

# "ann@a.example", "https://a.example/x", the "/help" of "[Help](/help)", or "a.example/x"
ADDRESSES = rf"""
    (?P<email>(?<![\w.+-])[\w.+-]{{1,64}}+@[\w.-]{{1,200}}\w)
  | (?P<link>(?:https?://|\bwww\.)\w{_REST} | (?<=\]\()/\w{_REST}
      | (?<![\w.@/-])(?-i:(?:[a-z0-9][a-z0-9-]{{0,62}}+\.){{1,5}}(?:(?:{_ENDINGS})(?!\.?[\w-])|[a-z]{{2,10}}(?=/\w)))
        (?:/{_REST})?)
"""
# In order: "+44 (0)20 7946 0958", "(555) 123-4567", "1-800-555-0199", "555-0199", three forms that
# start with 0, "912 345 678" and "555.123.4567".
PHONES = r"""
    (?P<phone>(?<![\w.-])(?:
        \+(?=(?:[\ ()-]{0,2}\d){8})\d{1,15}(?:[\ -]?\(\d{1,4}\)[\ -]?\d{1,8})?(?:[\ -]\d{2,8}){0,5}
      | \(\d{2,4}\)\ ?\d{3,4}[\ -]?\d{3,4}
      | \d{1,4}(?:-\d{3,6}){2,5}
      | \d{3}-(?!\d\d[05]0)\d{4}  # a round second half makes it a range
      | 0\d{1,4}(?:\ \d{2,4}){2,4} | 0\d{2,4}\ \d{6,8} | 0\d(?:\.\d\d){4}
      | (?<![\d$]\ )\d{3}\ \d{3}\ \d{3}(?![\ ,.]?[\d$\u20ac\u00a3]|\ (?-i:[A-Z]{3})\b)
      | \d{3}(?P<gap>[\ .])\d{3}(?P=gap)\d{4}
    )(?!\d))
"""
# A gap in a link's template: "{id}", or the end after "?id=".
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|(?<==)$")
_MOST_PLACEHOLDERS = 3
_COUNTRY_CODE_LENGTHS = (1, 2, 3)


class Forms(NamedTuple):
    """The forms of which any would establish a contact, and those that it establishes."""

    wanted: frozenset[str]
    given: frozenset[str]


def _normalize_link(link: str) -> str:
    """Return a link without its scheme, "www." and last slash, and with its host in lower case."""
    address = re.sub(r"(?i)^(?:https?://)?(?:www\.)?", "", link.replace("&amp;", "&"))
    host, slash, path = address.partition("/")
    return f"{host.lower()}{slash}{path}".rstrip("/")


def _site_forms(host: str) -> set[str]:
    """Return the forms that establish a host and its domain, but no page on either."""
    domain = ".".join(host.split(".")[-2:])
    return {f"link {host}", f"link {domain}"}


def _link_forms(link: str) -> Forms:
    """Return a link's forms. It establishes itself, its page without the query, and its site."""
    address = _normalize_link(link)
    page = re.split("[?#]", address)[0].rstrip("/")
    host = page.split("/")[0]
    return Forms(
        wanted=frozenset([f"link {address}"]),
        given=frozenset([f"link {address}", f"link {page}", *_site_forms(host)]),
    )


def _email_forms(email: str) -> Forms:
    """Return an e-mail address's forms. It establishes itself and its site."""
    email = email.lower()
    host = email.partition("@")[2]
    return Forms(wanted=frozenset([email]), given=frozenset([email, *_site_forms(host)]))


def phone_forms(written: str) -> Forms:
    """Return a phone number's forms, by which it fits itself with or without its country's code."""
    all_digits = re.sub(r"\D", "", written.replace("(0)", ""))
    digits = all_digits.lstrip("0")
    wanted = frozenset([all_digits, digits])
    given = wanted | {f"part {group.lstrip('0')}" for group in re.findall(r"\d+", written)}
    has_country_code = written.startswith(("+", "00", "1-"))
    if has_country_code:
        national_numbers = {digits[length:].lstrip("0") for length in _COUNTRY_CODE_LENGTHS}
        return Forms(wanted | national_numbers, given | {f"national {number}" for number in national_numbers})
    return Forms(wanted | {f"national {digits}"}, given)


def read_contact(match: re.Match[str]) -> Value:
    """Return the e-mail address, link or phone number that `ADDRESSES` or `PHONES` matched."""
    if match["email"]:
        forms = _email_forms(match["email"])
    elif match["link"]:
        forms = _link_forms(match[0])
    else:
        forms = phone_forms(match[0])
    return Value("id", match[0], *match.span(), forms.wanted, forms.given, is_contact=True)


def match_template(link: str, template: str) -> tuple[str, ...]:
    """Return what a link has in the gaps of a template, in lower case. Empty if it does not fit.

    "a.example/track/K7" and "https://a.example/track/{id}" give ("k7",).
    """
    fixed_parts = _PLACEHOLDER.split(_normalize_link(template))
    gap_count = len(fixed_parts) - 1
    if not 1 <= gap_count <= _MOST_PLACEHOLDERS:
        return ()
    pattern = r"([\w-]{1,64})".join(map(re.escape, fixed_parts))
    match = re.fullmatch(pattern, _normalize_link(link))
    return tuple(map(str.lower, match.groups())) if match else ()
