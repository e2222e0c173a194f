"""The English words that show whether a reply agrees, refuses or picks."""

import regex

from kgdst_agent.prompts.spans import fold

_CLAUSE_BREAK = regex.compile(r"[,;!?\n]|\.(?!\w)| - |\b(?:but|and|also|though|tho)\b")
_YES = regex.compile(
    r"\b(y[ah]?|ye+(s+|ah?|p|h)|yup|aye|sure|ok(ay)?|alright|fine|good|great|perfect|lovely|right|correct"
    r"|confirm(ed)?|agreed?|exactly|absolutely|definitely|of course|works|deal|go (ahead|on|for it)"
    r"|(do|book|take|send|order|add) (it|that|them)|that(ll| will) do|please do"
    r"|thats (it|the one)|why not|no problem)\b|^(please|pls)$"
)
_NO = regex.compile(
    r"\b(no|nope|nah|not|never|none|nothing|nobody|without|skip|neither|nor|cannot"
    r"|(do|does|did|is|are|was|wo|ca|have|has|would|need)nt)\b"
)
_PICK = regex.compile(
    r"\b(first|second|third|fourth|1st|2nd|3rd|last|former|latter|both|middle|earlie(r|st)"
    r"|late(r|st)|(cheap|small|bigg|larg|short|long|fast|quick|clos|near)(er|est)"
    r"|(option|number) \w+|(that|the( \w+){1,2}) one)\b"
)
_EVASION = regex.compile(
    r"\b(dont (know|mind|care)|not sure|no idea|dunno|let me (think|check)|hang on|whatever"
    r"|whichever|depends)\b|^(what|how|why|which|when|where|who)s?\b(?! not)|^[^.,;]*\?$"
)
_CLOSING_QUESTION = regex.compile(r"\b(anything|something|what) else\b")
_FILLERS = """a an the my our your his her their its this that these those of to for in on at by
with from as or and if is are be was has have had it they them we you i me can may will would
should do does want wants need needs whether true false user caller customer use when what which
how not no yes than also any get got so up out ok okay only just"""
FILLERS = frozenset(_FILLERS.split())
"""Words that say nothing of a subject."""


def plain(text: str) -> str:
    return fold(text).replace("'", "")


def clauses(text: str) -> list[str]:
    return [clause.strip() for clause in _CLAUSE_BREAK.split(plain(text)) if clause.strip()]


def is_negative(clause: str) -> bool:
    return bool(_NO.search(clause))


def is_evasive(reply: str) -> bool:
    """Whether a reply puts the question off, or only asks one back."""
    return bool(_EVASION.search(plain(reply)))


def answer(reply: str) -> bool | None:
    """Whether a reply opens with a yes or with a no. It is `None` if it does neither."""
    for clause in clauses(reply)[:2]:
        if is_negative(_YES.sub("", clause)):
            return False
        if _YES.search(clause):
            return True
    return None


def accepts(proposal: str, reply: str) -> bool:
    """Whether a reply takes up a proposal: a yes to one thing, or a pick among several."""
    proposal, said = plain(proposal), answer(reply)
    is_choice = " or " in proposal
    if said is False or is_evasive(reply) or _CLOSING_QUESTION.search(proposal):
        return False
    return bool(_PICK.search(plain(reply))) or (said is True and not is_choice)
