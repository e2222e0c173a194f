"""The tracker inside a LangChain agent: as a tool, or as middleware that guards the other tools."""
