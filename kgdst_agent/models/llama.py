"""A GGUF model in this process, through llama-cpp-python."""

from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

from kgdst_agent.dialogue.exchange import Reading
from kgdst_agent.dialogue.turn import Usage
from kgdst_agent.errors import ModelError
from kgdst_agent.hub import fetch
from kgdst_agent.models.llama_decoding import Decoder, Writer
from kgdst_agent.models.llm import LanguageModel
from kgdst_agent.prompts.llm import Prompt
from kgdst_agent.prompts.llm_grammar import write_answer

if TYPE_CHECKING:
    from llama_cpp import Llama

ANSWER_TOKENS = 1024
"""The room that the context keeps beside the prompt."""


class LlamaModel(LanguageModel):
    """Reads exchanges with an instruction-tuned GGUF: a path, or `hf:OWNER/REPO/FILE.gguf`.

    `options`, such as `n_threads` or `n_gpu_layers`, go to `llama_cpp.Llama`.
    """

    def __init__(self, source: str | Path, *, budget: int = 3072, **options: Any) -> None:
        settings = {"n_ctx": budget + ANSWER_TOKENS, "verbose": False} | options
        llama = _load(str(source), settings)
        super().__init__(min(budget, llama.n_ctx() - min(ANSWER_TOKENS, llama.n_ctx() // 4)))
        self._decoder = Decoder(llama)
        self._lock = Lock()
        """Two threads in one llama.cpp context end the process."""

    def write(self, system: str, user: str) -> str:
        with self._lock:
            return Writer(self._decoder, system, user).write_freely(ANSWER_TOKENS).strip()

    def _read(self, prompt: Prompt) -> Reading:
        with self._lock:
            writer = Writer(self._decoder, prompt.system, prompt.user)
            acts, certainty = write_answer(prompt, writer)
            output = prompt.shorthand.answer(acts)
            written = self._decoder.plain_tokens(output)
        usage = Usage(prompt_tokens=len(writer.prompt), completion_tokens=len(written))
        return Reading(acts, f"{prompt.system}\n{prompt.user}", output, usage, certainty=certainty)

    def _fitted(self, whole: Prompt) -> Prompt:
        return super()._fitted(whole.focused())

    def _fits(self, prompt: Prompt) -> bool:
        with self._lock:
            return len(self._decoder.tokens(prompt.system, prompt.user)) <= self.budget


def _load(source: str, settings: dict[str, Any]) -> "Llama":
    try:
        import llama_cpp
    except ImportError as error:
        raise ModelError(
            f"{source} needs llama-cpp-python. Install it with: pip install 'kgdst-agent[llama]'"
        ) from error
    path = _locate(source)
    try:
        llama = llama_cpp.Llama(str(path), **settings)
    except Exception as error:  # The file's chat template is compiled here too.
        raise ModelError(
            f"Cannot load {path}: {error}. Check that it is a whole GGUF file of a kind that "
            "this version of llama-cpp-python knows, and that it fits in memory."
        ) from error
    # llama.cpp aborts when asked to complete text with an encoder-decoder such as T5.
    has_encoder = llama_cpp.llama_model_has_encoder(llama.model)
    if has_encoder or "tokenizer.chat_template" not in llama.metadata:
        raise ModelError(f"{path} is not a chat model. Use the GGUF of an instruction-tuned one.")
    return llama


def _locate(source: str) -> Path:
    if source.startswith("hf:"):
        parts = source.removeprefix("hf:").split("/", 2)
        if len(parts) < 3 or not all(parts):
            raise ModelError(f"{source!r} names no file. Write it as hf:OWNER/REPO/FILE.gguf.")
        owner, repo, file = parts
        return fetch(f"{owner}/{repo}", None, [file]) / file
    path = Path(source).expanduser()
    if not path.is_file():
        raise ModelError(
            f"There is no file {path}. Give a GGUF's path, or hf:OWNER/REPO/FILE.gguf."
        )
    return path
