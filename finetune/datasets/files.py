"""Find and read data files. Whatever is wrong with one is reported with its place."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from kgdst_agent.errors import InputError, KgdstError, first_fault
from kgdst_agent.files import read_text


@contextmanager
def located(place: object) -> Iterator[None]:
    """Report a fault in the record that is being read as an `InputError` that names `place`."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{place}: {error} is missing, or is not in the schema.") from error
    except ValidationError as error:
        raise InputError(f"{place}: {first_fault(error)}") from error
    except (ValueError, KgdstError) as error:
        raise InputError(f"{place}: {error}") from error
    except (TypeError, IndexError, AttributeError) as error:
        raise InputError(f"{place}: this is not in the data set's layout ({error}).") from error


def read_records(path: Path) -> list[Any]:
    """Read a JSON file that holds a list."""
    text = read_text(path)
    with located(path):
        records = json.loads(text)
    if not isinstance(records, list):
        raise InputError(f"{path}: expected a JSON list.")
    return records


def read_lines(path: Path) -> Iterator[tuple[str, Any]]:
    """Yield each record of a JSON Lines file, after its place."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            with located(place := f"{path}, line {number}"):
                record = json.loads(line)
            yield place, record


def find_folder(data: Path, name: str, marker: str) -> Path:
    """The folder of a data set, given that folder or one in which the sets were unpacked."""
    for folder in (data, data / name, data / Path(name).name):
        if (folder / marker).exists():
            return folder
    raise InputError(
        f"Neither {data} nor {data / name} holds {marker}. "
        f"Give --data the folder into which the {name} data set was unpacked."
    )
