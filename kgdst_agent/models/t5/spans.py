"""One span of the user's message fills one slot."""

from collections.abc import Sequence
from math import inf

from kgdst_agent.models.t5.vetting import Finding, Thresholds


def one_slot_a_span(found: Sequence[Finding], user: str, limits: Thresholds) -> list[Finding]:
    """Give contested words to the slot whose type they fit best, or else to the likelier."""
    ranked = sorted(found, key=lambda finding: -finding.act.confidence)

    def beats(one: Finding, other: Finding) -> bool:
        if not (one.span and other.span) or "remove" in (one.act.act, other.act.act):
            return False
        if (one.act.service, one.act.slot) == (other.act.service, other.act.slot):
            return False
        start, end = max(one.span[0], other.span[0]), min(one.span[1], other.span[1])
        # Words that were said twice can go round, and a note may mention another slot's value.
        if start >= end or user.count(user[start:end]) > 1 or _quotes(one, other):
            return False
        # A member may be named in passing by a longer text, such as a summary.
        if "enum" in (one.kind, other.kind) and one.span != other.span:
            is_within = (start, end) == other.span
            return other.kind == "enum" and is_within and one.kind != "text"
        if one.fit != other.fit and not _is_merely_refused(one, other):
            return one.fit > other.fit
        needed = {"date": limits.shared_span, "enum": limits.shared_member}.get(other.kind, inf)
        is_shared = one.kind == other.kind and other.act.confidence >= needed
        return not is_shared and ranked.index(one) < ranked.index(other)

    return [finding for finding in found if not any(beats(rival, finding) for rival in found)]


def _is_merely_refused(one: Finding, other: Finding) -> bool:
    """A number that is too large, or a vague date, is no likelier for that to be free text."""
    refused, text = sorted((one, other), key=lambda finding: finding.fit)
    return refused.kind not in ("text", "email") and (text.kind, text.fit) == ("text", 0)


def _quotes(one: Finding, other: Finding) -> bool:
    """Whether one is a sentence for the same service, in which the other is a detail."""
    short, long = sorted(len(str(finding.act.value).split()) for finding in (one, other))
    return one.act.service == other.act.service and long >= short + 3
