"""Give an agent a tool that says what the user wants, or call that tool yourself."""

from datetime import date

from kgdst_agent import Tracker


def book_table(restaurant: str, day: date, people: int) -> str:
    """Reserve a table at a restaurant."""
    return f"Booked {restaurant} on {day} for {people}."


# In an agent: create_agent(model, [state_tool, book_table]). There it reads the agent's messages.
state_tool = Tracker([book_table]).as_tool()

if __name__ == "__main__":
    messages = [{"role": "user", "content": "I want to book a table for 4 people."}]
    print(state_tool.invoke({"messages": messages}))
