"""A folder of documents, read, split along their headings and searched."""

from kgdst_agent.documents.search import Documents

__all__ = ["Documents"]
