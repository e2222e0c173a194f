"""A small assistant whose catalogue, documents and conversations can be made any size."""

from itertools import cycle, islice, product
from pathlib import Path

COLOURS = "teal amber slate ivory olive coral navy plum rust sage".split()  # noqa: SIM905
GOODS = "toaster kettle lamp rug stool mirror blanket vase clock teapot".split()  # noqa: SIM905
SYLLABLES = "bel cor dan fen gal hol kin lor mar nev".split()  # noqa: SIM905

OPENING = "I'd like to order 3 of the Belbelbel teal toaster"
EXCHANGES = (
    ("How many do you want?", "make it 5"),
    ("Shall I gift wrap them?", "yes please"),
    ("Is that the right product?", "no, the Belbelcor amber kettle"),
    ("How many of those?", "two will do"),
    ("Anything to change?", "I'd rather have the belbelbel ivory blankit"),
)


def order_product(item: str, quantity: int, gift_wrap: bool = False) -> str:
    """Order a product from the shop."""
    return "Ordered."


def products(count: int) -> list[str]:
    """Distinct names. The first 200 hold those that the conversation uses."""
    brands = ("".join(parts).title() for n in (3, 4) for parts in product(SYLLABLES, repeat=n))
    return [" ".join(words) for words in islice(product(brands, COLOURS, GOODS), count)]


def conversation(turns: int) -> list[tuple[str, str]]:
    """The opening, and then `EXCHANGES` over and over, up to that many user turns."""
    messages = [("user", OPENING)]
    for question, reply in islice(cycle(EXCHANGES), turns - 1):
        messages += [("assistant", question), ("user", reply)]
    return messages


def write_documents(folder: Path, pages: int) -> Path:
    """A page of three sections for each of that many products."""
    folder.mkdir()
    for number, name in enumerate(products(pages)):
        (folder / f"{number}.md").write_text(
            f"# {name}\n\n## Warranty\n\nIt is covered for {number + 6} months.\n\n"
            f"## Delivery\n\nIt ships from depot {number}. Allow {number % 9 + 2} days.\n\n"
            f"## Care\n\nWipe it with a damp cloth. Order spare part {number + 100} if it breaks.\n"
        )
    return folder
