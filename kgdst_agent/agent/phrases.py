"""The short replies that the agent reads itself, because they can mean only one thing."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, get_args

Gist = Literal[
    "yes",
    "no",
    "cancel",
    "never_mind",
    "restart",
    "retry",
    "more",
    "person",
    "help",
    "hello",
    "bye",
]
LONGEST = 200
"""No longer message is read as a set phrase."""

_GOOD = "(all )?(right|correct|fine|good|great|perfect|ok|okay|alright|lovely|excellent)"
I_WANT = "(i want to|id like to|i would like to|can i|could i|can you|could you|let me|lets)"
_IT = "(it|that|this|them|(the|my|that|this) (order|booking|request|reservation|whole thing))"


@lru_cache(maxsize=8)
def plain(text: str) -> str:
    """Lower-case words. A question mark or an emoji stays, as it may turn a yes into a doubt."""
    text = re.sub("['\u2019]", "", text.casefold()).replace("?", " ? ")
    return " ".join(re.sub('[-.,!;:_"()\u2013\u2014]', " ", text).split())


def has(phrase: str, text: str) -> bool:
    """Whether `text` holds the words of `phrase`, in a row."""
    return bool(plain(phrase)) and f" {plain(phrase)} " in f" {plain(text)} "


def without(pattern: str, words: str) -> str:
    """Take every whole-word match of `pattern` out of some plain words."""
    return " ".join(re.sub(rf"(?<!\S)(?:{pattern})(?!\S)", " ", words).split())


@dataclass(frozen=True)
class Phrases:
    """Regular expressions over lower-case words with no apostrophes or punctuation.

    A message has a gist only if it holds nothing but matches of that field and of `filler`.
    """

    yes: str = (
        "yes|yeah|yea|yep|yup|y|aye|sure thing|for sure|sure|of course|absolutely|definitely"
        "|certainly|exactly|indeed|agreed|approved?|spot on|please do|\U0001f44d|go for it"
        "|go ahead( and| with (it|that))?|go on|proceed|carry on|thatll do|that will do"
        f"|(lets |you can )?(do|book|send|submit|order|place|confirm|file|process) {_IT}"
        "|(i )?confirm(ed)?|(that |it )?works( for me)?|thats (it|the one)|you got it"
        "|thats (exactly )?what i (want|wanted|need|meant)|(im|i am) (sure|happy( with that)?)"
        "|lets go|do so|i agree"
        f"|((that|it|this|everything|that all|it all|all) )?(is|looks|sounds|seems) "
        f"{_GOOD}( to me)?"
        f"|((thats|its|everythings|that would be|thatd be) )?{_GOOD}( by me| with me)?"
    )
    no: str = (
        "no|nope|nah|n|not (quite|really|yet|now|exactly)|(please )?dont|wait|hold on|hang on"
        "|((thats|that is|its|it is) )?(wrong|incorrect|not (right|correct|it))|neither"
    )
    cancel: str = (
        f"({I_WANT} )?(cancel|stop|abort|quit|scrap|drop)( {_IT}| everything)?"
        "|(ive |i have |i )?changed my mind|dont bother|i give up"
    )
    never_mind: str = (
        f"never ?mind|nvm|(forget( about)?|leave|keep|skip|scratch) {_IT}( as it is)?|skip"
    )
    restart: str = f"({I_WANT} )?(start (again|over|afresh|from scratch)|restart)"
    retry: str = f"({I_WANT} )?((try|send)( it| that)? again|retry)"
    more: str = (
        "(is there |do you have |have you got |show( me)? )?(anything|something|what) else"
        "|(are there |show( me)? )?(any |some )?(more|others|other (ones|options)|next)( options)?"
    )
    person: str = (
        f"({I_WANT} )?((talk|speak) (to|with)|get me|i want|i need|put me through to)? ?(an? )?"
        "(real |live )?(human( being)?|person|agent|operator|representative)"
    )
    help: str = "help|what can you (do|help( me)? with)"
    hello: str = "(hi|hello|hey)( there)?|good (morning|afternoon|evening)"
    bye: str = "(good ?)?bye|(thats|that is) (all|everything)|thanks|thank you|cheers|nothing else"
    filler: str = (
        "please|pls|(thanks|thank you)( very much| so much| a lot)?|cheers|then|now|oh|ah|well"
        "|just|actually"
    )

    def gist(self, text: str, task: str = "") -> Gist | None:
        """What a whole message says, if it is a set phrase. `task` is the one read back."""
        if len(text) > LONGEST:
            return None
        words = plain(text)
        # "Yes, cancel it" approves a task that is called "cancel order".
        verb, _, thing = (re.escape(part) for part in plain(task).partition(" "))
        own = f"|{verb} (it|that|them|(the|my) {thing})" if task else ""
        if self._is_only(self.yes, self.filler + own, words):
            return "yes"
        if self._is_only(self.no, self.filler, words):
            return "no"
        padding = f"{self.filler}|{self.yes}|{self.no}|sorry|\\?"
        names: tuple[Gist, ...] = get_args(Gist)[2:]
        return next((n for n in names if self._is_only(getattr(self, n), padding, words)), None)

    @staticmethod
    def _is_only(pattern: str, padding: str, words: str) -> bool:
        rest = without(pattern, words)
        return rest != words and not without(padding, rest)


def is_question(text: str) -> bool:
    """Whether a message asks for a fact. "Can I have the second one?" asks for a thing."""
    openings = (
        "(does|is|are|has|whats?(?! about)|how(?! about)|wheres?|when|which|who|why"
        "|(do|can|will) (they|it)|do (you|i|we)|tell me)"
    )
    return any(re.match(f"((and|but|so) )?{openings} ", plain(s)) for s in re.split("[.,!?]", text))
