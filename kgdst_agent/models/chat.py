"""Any LangChain chat model."""

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.constants import TAG_NOSTREAM
from pydantic import SecretStr

from kgdst_agent.dialogue.exchange import Reading
from kgdst_agent.dialogue.turn import Usage
from kgdst_agent.errors import ModelError
from kgdst_agent.models.llm import LanguageModel, read_output, without_secrets
from kgdst_agent.models.llm_tokens import fits
from kgdst_agent.prompts.llm import Prompt

# Each provider has its own words for why an answer ended.
_STOP_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
_TRUNCATED = {"length", "max_tokens", "incomplete"}
_REFUSED = {"refusal", "content_filter", "safety", "guardrail_intervened"}


class ChatModel(LanguageModel):
    """Reads exchanges with a chat model, which needs neither tools nor structured output."""

    def __init__(self, model: BaseChatModel, *, budget: int = 8000) -> None:
        super().__init__(budget)
        self.model = model

    def write(self, system: str, user: str) -> str:
        return self._complete(system, user)[0].strip()

    def _read(self, prompt: Prompt) -> Reading:
        return read_output(prompt, *self._complete(prompt.system, prompt.user))

    def _fits(self, prompt: Prompt) -> bool:
        return fits(prompt.system + prompt.user, self.budget)

    def _complete(self, system: str, user: str) -> tuple[str, Usage]:
        name = type(self.model).__name__
        messages = [SystemMessage(system), HumanMessage(user)]
        try:
            # Without the tag, the acts would be streamed to the user of a host agent.
            reply = self.model.invoke(messages, {"tags": [TAG_NOSTREAM]})
        except Exception as error:  # Each provider has its own errors, and they may hold its key.
            cause = f"{type(error).__name__}: {self._safe(error)}"
            raise ModelError(f"{name} failed with {cause}. Check its settings.") from None
        stops = {str(reply.response_metadata.get(key)).lower() for key in _STOP_KEYS}
        if (refusal := reply.additional_kwargs.get("refusal")) or stops & _REFUSED:
            why = self._safe(refusal or "its filter stopped the answer")
            raise ModelError(f"{name} refused the turn: {why}. Reword it, or use another model.")
        if stops & _TRUNCATED:
            raise ModelError(f"{name} was cut off at its token limit. Raise that limit.")
        used = reply.usage_metadata
        if used is None:
            return str(reply.text), Usage()
        usage = Usage(prompt_tokens=used["input_tokens"], completion_tokens=used["output_tokens"])
        return str(reply.text), usage

    def _safe(self, text: object) -> str:
        fields = vars(self.model).values()
        keys = [field.get_secret_value() for field in fields if isinstance(field, SecretStr)]
        return without_secrets(text, keys)
