"""A model behind OpenAI's Chat Completions API, or any server that speaks it."""

import os
from typing import Any, Literal

import openai
from pydantic import BaseModel, Field, ValidationError

from kgdst_agent.dialogue.exchange import Reading
from kgdst_agent.dialogue.turn import Usage
from kgdst_agent.errors import ModelError, unknown
from kgdst_agent.models.llm import LanguageModel, read_output, without_secrets
from kgdst_agent.models.llm_tokens import fits
from kgdst_agent.prompts.llm import Prompt
from kgdst_agent.prompts.llm_acts import ANSWER_SCHEMA

COMPLETION_TOKENS = 4096
"""Far more than an answer takes, because a model's reasoning counts against it too."""

_FORMATS: dict[str, dict[str, Any]] = {
    "json_schema": {
        "type": "json_schema",
        "json_schema": {"name": "acts", "strict": True, "schema": ANSWER_SCHEMA},
    },
    "json_object": {"type": "json_object", "schema": ANSWER_SCHEMA},
}


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Completion(BaseModel):
    """The part of a reply that is used. The client itself passes on whatever came with a 200."""

    choices: list[_Choice] = Field(min_length=1)
    usage: Usage | None = None


class HostedModel(LanguageModel):
    """Reads exchanges with strict structured output. `options` go into every request as they are.

    Without `base_url`, it uses `OPENAI_BASE_URL` and `OPENAI_API_KEY`. With one, it sends only the
    `api_key` that it is given, so the environment's key never goes to another server. It does not
    retry unless told to, since the client obeys a `Retry-After` of up to two minutes.
    """

    def __init__(
        self,
        name: str,
        base_url: str | None = None,
        *,
        api_key: str | None = None,
        timeout: float = 30,
        retries: int = 0,
        budget: int = 8000,
        dialect: Literal["json_schema", "json_object"] = "json_schema",
        http_client: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(budget)
        if not name.strip():
            raise ModelError("The hosted model has no name. Write it as openai:NAME.")
        if dialect not in _FORMATS:
            raise ModelError(unknown("dialect", dialect, _FORMATS))
        key = (api_key or ("" if base_url else os.environ.get("OPENAI_API_KEY", ""))).strip()
        base_url = base_url or os.environ.get("OPENAI_BASE_URL") or None
        if not key and not base_url:
            raise ModelError(
                f"openai:{name} needs a key. Set OPENAI_API_KEY, or set OPENAI_BASE_URL to a "
                "server of your own."
            )
        if not (key.isascii() and key.isprintable()):
            raise ModelError("The API key holds a line break or a stray character. Copy it again.")
        if base_url and not base_url.lower().startswith(("http://", "https://")):
            raise ModelError("The base URL needs its scheme, as in http://localhost:8080/v1.")
        self.name, self._key, self._format = name, key, _FORMATS[dialect]
        limit = {} if "max_tokens" in options else {"max_completion_tokens": COMPLETION_TOKENS}
        self._options = limit | options
        self._client = openai.OpenAI(
            api_key=key or "none",  # The client wants one even for a server that does not.
            base_url=base_url or "https://api.openai.com/v1",
            timeout=timeout,
            max_retries=retries,
            http_client=http_client,
        )

    def write(self, system: str, user: str) -> str:
        return self._complete(system, user)[0].strip()

    def _read(self, prompt: Prompt) -> Reading:
        reply = self._complete(prompt.system, prompt.user, response_format=self._format)
        return read_output(prompt, *reply)

    def _fits(self, prompt: Prompt) -> bool:
        return fits(prompt.system + prompt.user, self.budget)

    def _complete(self, system: str, user: str, **extra: Any) -> tuple[str, Usage]:
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.name,
                messages=[{"role": "system", "content": system}, {"role": "user", "content": user}],
                extra_body=extra | self._options,
            )
            completion = _Completion.model_validate_json(response.content)
        # Both leave out the cause, which holds the request and so the key.
        except openai.OpenAIError as error:
            raise self._error(self._explain(error)) from None
        except ValidationError:
            raise self._error(
                f"sent something that is not a chat completion: {self._safe(response.text)}. "
                "Check the base URL, which usually ends in /v1."
            ) from None
        choice = completion.choices[0]
        if choice.message.refusal or choice.finish_reason == "content_filter":
            why = self._safe(choice.message.refusal or "its content filter stopped the answer")
            raise self._error(f"refused the turn: {why}. Reword the message, or use another model.")
        if choice.finish_reason == "length":
            raise self._error(
                "was cut off at its token limit. Raise `max_completion_tokens` or the server's "
                "context size, or lower `reasoning_effort`."
            )
        return choice.message.content or "", completion.usage or Usage()

    def _explain(self, error: openai.OpenAIError) -> str:
        if isinstance(error, openai.APITimeoutError):
            return f"did not answer in {self._client.timeout} s. Try again, or raise `timeout`."
        if not isinstance(error, openai.APIStatusError):
            cause = self._safe(error.__cause__ or error)
            return f"cannot be reached: {cause}. Check the base URL and your connection."
        if error.status_code == 401:
            return "rejected the key. Check OPENAI_API_KEY, or with `base_url`, pass `api_key`."
        if "insufficient_quota" in (error.code, error.type) or error.status_code == 402:
            return "has no quota left for this key. Add credit, or use a local model."
        if error.status_code == 429:
            return "is limiting the rate of requests. Try again shortly, or set `retries`."
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        fix = "Try again later" if error.status_code >= 500 else "Check the name and the options"
        return f"answered {error.status_code}: {self._safe(said)}. {fix}."

    def _safe(self, text: object) -> str:
        return without_secrets(text, [self._key])

    def _error(self, what: str) -> ModelError:
        return ModelError(f"The model {self.name!r} at {self._client.base_url.host} {what}")
