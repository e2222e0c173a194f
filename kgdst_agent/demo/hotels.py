"""The demo's functions. Their signatures and docstrings are all that the assistant is told."""

import sqlite3
from datetime import date
from pathlib import Path
from threading import Lock
from typing import Annotated, Any, Literal

from pydantic import Field

from kgdst_agent.schema import Tense, read_only

Town = Literal["Saltby", "Fernwick"]
Hotel = Literal["Blue Heron", "Lantern House", "Driftwood Inn", "Juniper Lodge", "Copper Mill"]

TABLES = """
CREATE TABLE IF NOT EXISTS hotels (name TEXT PRIMARY KEY, town TEXT, price INTEGER, stars INTEGER);
CREATE TABLE IF NOT EXISTS bookings (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    hotel TEXT REFERENCES hotels, check_in TEXT, nights INTEGER, guests INTEGER
);
INSERT OR IGNORE INTO hotels VALUES
    ('Lantern House', 'Saltby', 180, 5), ('Blue Heron', 'Saltby', 110, 4),
    ('Driftwood Inn', 'Saltby', 65, 3), ('Copper Mill', 'Fernwick', 140, 4),
    ('Juniper Lodge', 'Fernwick', 85, 3);
"""


class Hotels:
    """Hotels and bookings in a SQLite database."""

    def __init__(self, database: str | Path) -> None:
        # The agent runs each call on a thread of its own.
        self._connection, self._lock = sqlite3.connect(database, check_same_thread=False), Lock()
        self._connection.row_factory = sqlite3.Row
        self._connection.executescript(TABLES)

    @read_only
    def find_hotels(self, town: Town, max_price: int | None = None) -> list[dict[str, Any]]:
        """Find a hotel in a town.

        Args:
            town: The town to stay in.
            max_price: The highest price per night, in pounds.
        """
        return self._run(
            "SELECT name, '£' || price || ' a night' AS price, stars FROM hotels "
            "WHERE town = ? AND price <= coalesce(?, price) ORDER BY stars DESC",
            town,
            max_price,
        )

    def book_room(
        self,
        hotel: Hotel,
        check_in: Annotated[date, Tense("future")],
        nights: Annotated[int, Field(ge=1, le=14)],
        guests: Annotated[int, Field(ge=1, le=4)],
    ) -> str:
        """Book a room at a hotel.

        Args:
            hotel: The name of the hotel.
            check_in: The day of arrival.
            nights: The number of nights.
            guests: The number of guests.
        """
        (booking,) = self._run(
            "INSERT INTO bookings (hotel, check_in, nights, guests) VALUES (?, ?, ?, ?) "
            "RETURNING number, nights * (SELECT price FROM hotels WHERE name = hotel) AS total",
            hotel,
            check_in.isoformat(),
            nights,
            guests,
        )
        return f"Your booking number is {booking['number']}, and the total is £{booking['total']}."

    @read_only
    def list_bookings(self) -> list[dict[str, Any]]:
        """Show your bookings."""
        return self._run(
            "SELECT hotel || ' on ' || check_in AS stay, number AS booking_number FROM bookings"
        )

    def cancel_booking(self, booking_number: Annotated[int, Field(ge=1, le=999_999)]) -> str:
        """Cancel a booking.

        Args:
            booking_number: The number of the booking to cancel.
        """
        gone = self._run("DELETE FROM bookings WHERE number = ? RETURNING hotel", booking_number)
        if not gone:
            raise ValueError(f"There is no booking number {booking_number}.")
        return f"Your stay at {gone[0]['hotel']} is cancelled."

    def _run(self, query: str, *values: object) -> list[dict[str, Any]]:
        with self._lock, self._connection:
            return [dict(row) for row in self._connection.execute(query, values)]
