"""Decoding on llama.cpp in which we choose each token."""

import ctypes
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import regex
from numpy.typing import NDArray

from kgdst_agent.errors import ModelError

if TYPE_CHECKING:
    from llama_cpp import Llama

LONGEST_PIECE = 24
_SYSTEM, _USER = "\ue000system\ue000", "\ue000user\ue000"
_MARKS = regex.compile(f"({_SYSTEM}|{_USER})")
# Some of llama.cpp's tokenizers recurse on each character of a run, and overflow the stack.
_CHUNK = regex.compile(r".{1,1000}(?= |\Z)|.{1,1000}", regex.DOTALL)
Meaning = TypeVar("Meaning")


class Decoder:
    """A loaded model's vocabulary, chat template and logits. It is for one thread at a time."""

    def __init__(self, llama: "Llama") -> None:
        import llama_cpp

        self.llama, self._api = llama, llama_cpp
        self._vocabulary = llama_cpp.llama_model_get_vocab(llama.model)
        # A control token has no text here, so it is never chosen. Of equal pieces the last wins,
        # which is the ordinary token and not the byte fallback.
        self.pieces = {self._piece(token): token for token in range(llama.n_vocab())}
        self._frame = _MARKS.split(self._render_template())

    def tokens(self, system: str, user: str) -> list[int]:
        """A chat prompt in which only the template's own text can become a control token."""
        contents, tokens = {_SYSTEM: system, _USER: user}, list[int]()
        for part in self._frame:
            if part in contents:
                tokens += self.plain_tokens(contents[part])
            else:
                tokens += self.llama.tokenize(part.encode(), add_bos=False, special=True)
        needs_start = self._api.llama_vocab_get_add_bos(self._vocabulary)
        start = self.llama.token_bos()
        return [start, *tokens] if needs_start and tokens[0] != start else tokens

    def plain_tokens(self, text: str) -> list[int]:
        chunks = (chunk.encode(errors="replace") for chunk in _CHUNK.findall(text))
        return [token for chunk in chunks for token in self.llama.tokenize(chunk, add_bos=False)]

    def logits(self, tokens: list[int]) -> NDArray[np.float32]:
        """The scores of the next token. Only the tokens new since the last call are evaluated."""
        if len(tokens) >= self.llama.n_ctx():
            raise ModelError(
                f"The prompt and the answer outgrew the context of {self.llama.n_ctx():,} tokens. "
                "Shorten the message, or give the model a larger `n_ctx`."
            )
        try:
            next(self.llama.generate(tokens, temp=0))
        except RuntimeError as error:
            raise ModelError(f"llama.cpp failed: {error}. Try a smaller `budget`.") from error
        scores = self._api.llama_get_logits_ith(self.llama.ctx, -1)
        return np.ctypeslib.as_array(scores, (self.llama.n_vocab(),))

    def is_end(self, token: int) -> bool:
        return bool(self._api.llama_vocab_is_eog(self._vocabulary, token))

    def decode(self, tokens: list[int]) -> str:
        return b"".join(map(self._piece, tokens)).decode(errors="replace")

    def _piece(self, token: int, *, special: bool = False) -> bytes:
        # `Llama.detokenize` has room for only 32 bytes, and some pieces are longer.
        buffer = ctypes.create_string_buffer(256)
        size = self._api.llama_token_to_piece(self._vocabulary, token, buffer, 256, 0, special)
        return buffer.raw[: max(size, 0)]

    def _render_template(self) -> str:
        """The model's chat template with marks for the two texts. It runs in Jinja's sandbox."""
        from jinja2 import TemplateError
        from llama_cpp.llama_chat_format import Jinja2ChatFormatter

        end, start = (
            self._piece(token, special=True).decode(errors="replace") if token >= 0 else ""
            for token in (self.llama.token_eos(), self.llama.token_bos())
        )
        render = Jinja2ChatFormatter(self.llama.metadata["tokenizer.chat_template"], end, start)
        # Some templates refuse a system message, and some drop it.
        for chat in ({"system": _SYSTEM, "user": _USER}, {"user": f"{_SYSTEM}\n{_USER}"}):
            messages = [{"role": role, "content": content} for role, content in chat.items()]
            try:
                text: str = render(messages=messages, enable_thinking=False).prompt  # type: ignore[arg-type]
            except (TemplateError, TypeError, ValueError):
                continue
            if _SYSTEM in text and _USER in text:
                return text
        raise ModelError(f"The chat template of {self.llama.model_path} fails. Use another GGUF.")


class Writer:
    """Writes the answer to one prompt."""

    def __init__(self, decoder: Decoder, system: str, user: str) -> None:
        self.decoder = decoder
        self.prompt = decoder.tokens(system, user)

    def choose(
        self, written: str, options: Mapping[str, Meaning], floor: float = 0
    ) -> tuple[Meaning | None, float]:
        """Pick the text that follows `written`. Return its meaning and its odds.

        The model runs only where the texts part. What lies between is evaluated in one batch then.
        It gives up, with no meaning, as soon as the odds fall below `floor`.
        """
        tokens = self.prompt + self.decoder.plain_tokens(written)
        rests = {text.encode(errors="replace"): meaning for text, meaning in options.items()}
        odds = 1.0
        while b"" not in rests:
            openings = [self._openings(start) for start in {r[:LONGEST_PIECE] for r in rests}]
            if not any(openings):
                raise ModelError("The model's vocabulary cannot spell a value. Use another GGUF.")
            longest = {found[-1] for found in openings if found}
            if len(longest) == 1:
                piece = longest.pop()
            else:
                piece, chance = self._pick(tokens, sorted(set().union(*openings)))
                odds *= chance
                if odds < floor:
                    return None, odds
            tokens.append(self.decoder.pieces[piece])
            rests = {rest[len(piece) :]: m for rest, m in rests.items() if rest.startswith(piece)}
        return rests[b""], odds

    def write_freely(self, limit: int) -> str:
        written: list[int] = []
        while len(written) < limit:
            token = int(self.decoder.logits(self.prompt + written).argmax())
            if self.decoder.is_end(token):
                return self.decoder.decode(written)
            written.append(token)
        raise ModelError(f"The model's text was cut off at {limit} tokens. Ask it for less.")

    def _openings(self, text: bytes) -> list[bytes]:
        """The pieces that a text is likely to start with, the longest last.

        A far shorter one is the start of some other word to the model, like "a" for "address".
        """
        starts = (text[:size] for size in range(1, len(text) + 1))
        found = [start for start in starts if start in self.decoder.pieces]
        return [start for start in found if 2 * len(start) >= len(found[-1])]

    def _pick(self, tokens: list[int], allowed: list[bytes]) -> tuple[bytes, float]:
        logits = self.decoder.logits(tokens)
        scores = logits[[self.decoder.pieces[piece] for piece in allowed]]
        return allowed[int(scores.argmax())], float(1 / np.exp(scores - scores.max()).sum())
