"""Making a tracker, with an empty cache and then again."""

import os
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.speed import shop
from benchmarks.speed.public import functions
from benchmarks.timing import Row, timed
from kgdst_agent import Tracker
from kgdst_agent.documents import Documents

FEW = 10


def rows(options: Namespace) -> Iterator[Row]:
    own = [shop.order_product]
    model = Tracker(own).model
    with TemporaryDirectory() as temporary, patch.dict(os.environ, KGDST_CACHE=temporary):
        cases = {
            f"{count:,} functions": {"schema": functions(options.data, count)}
            for count in (FEW, options.functions)
        }
        for count in (FEW, max(options.values // 20, FEW)):
            catalogues = {"item": shop.products(count)}
            cases[f"{count:,} values"] = {"schema": own, "catalogues": catalogues}
        for count in sorted({FEW, options.pages}):
            docs = shop.write_documents(Path(temporary, f"docs{count}"), count)
            cases[f"{count:,} pages"] = {"schema": own, "docs": docs}
        for name, case in cases.items():
            first, again = (timed(Tracker, model=model, **case) for _ in range(2))
            yield Row(name, first, note=f"then {again:,.0f} ms")
        documents = Documents(docs)
        questions = [f"how long is the warranty on {number} of them?" for number in range(9)]
        taken = median(timed(documents.search, question) for question in questions)
        yield Row(f"a search of {count:,} pages", taken)
