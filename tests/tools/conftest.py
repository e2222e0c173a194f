from itertools import count

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field

_ids = count()


class Host(GenericFakeChatModel):
    """An agent's model that follows a script, and keeps what it was shown."""

    prompts: list = Field(default_factory=list)
    offered: list = Field(default_factory=list)

    def bind_tools(self, tools, **options):
        self.offered[:] = map(convert_to_openai_tool, tools)
        return self

    def _generate(self, messages, *args, **options):
        self.prompts.append(messages)
        return super()._generate(messages, *args, **options)


@pytest.fixture
def host():
    """Makes a `Host` from texts, `(tool, arguments)` pairs, and lists of parallel ones."""

    def message(step):
        if isinstance(step, str):
            return AIMessage(step)
        pairs = step if isinstance(step, list) else [step]
        calls = [{"name": name, "args": args, "id": f"call{next(_ids)}"} for name, args in pairs]
        return AIMessage("", tool_calls=calls)

    return lambda *script: Host(messages=map(message, script), disable_streaming=True)
