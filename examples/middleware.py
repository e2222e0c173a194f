"""Stop an agent's model from inventing an argument.

The model here is a script that guesses an address, so that this runs with no key. Put yours in.
"""

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver

from kgdst_agent import Tracker


def subscribe(email: str) -> str:
    """Sign the user up for the newsletter."""
    return f"Subscribed {email}."


class Guesser(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def call(email: str) -> AIMessage:
    return AIMessage("", tool_calls=[{"name": "subscribe", "args": {"email": email}, "id": email}])


script = [call("user@example.com"), "What is your email?", call("ana@example.org"), "Done."]
agent = create_agent(
    Guesser(messages=iter(script)),
    [subscribe],
    middleware=[Tracker([subscribe]).as_middleware()],
    checkpointer=InMemorySaver(),
)

if __name__ == "__main__":
    for text in ("Sign me up", "It is ana@example.org"):
        result = agent.invoke({"messages": [text]}, {"configurable": {"thread_id": "ana"}})
    for message in result["messages"]:
        print(f"{message.type}: {message.text or message.tool_calls[0]['args']}")
