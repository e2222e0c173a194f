"""Run a function, sync or async, within a time limit, and say truthfully how it ended."""

import asyncio
import inspect
import logging
import os
import re
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, Future
from contextvars import copy_context
from functools import cache
from threading import Thread
from typing import Any

from pydantic_core import from_json, to_json

from kgdst_agent.agent.reply import Call, Outcome
from kgdst_agent.errors import InvalidValueError

log = logging.getLogger("kgdst_agent.agent")
log.addHandler(logging.NullHandler())

Loop = asyncio.AbstractEventLoop

# By name, since each HTTP client has classes of its own.
_CUT_OFF = re.compile(
    r"ConnectionReset|ConnectionAborted|BrokenPipe|Disconnected|IncompleteRead|RemoteProtocol"
)


def run(call: Call, function: Callable[[], Any], timeout: float | None, loop: Loop | None) -> Call:
    """Return `call` with its outcome. An async function runs on `loop`, if the caller has one."""

    def work() -> Any:
        result = function()
        if inspect.isawaitable(result):
            limited = _within(result, timeout)
            result = asyncio.run_coroutine_threadsafe(limited, loop or _loop(os.getpid())).result()
        # A generator does its work as it is read, so its errors are the call's.
        return list(result) if inspect.isgenerator(result) else result

    outcome: dict[str, Any]
    try:
        result = _jsonable(work() if timeout is None else _in_thread(work).result(timeout))
    except Exception as error:
        log.exception("%s did not return", call.name)
        # Other errors, the subclasses of ValueError among them, may hold what no user should see.
        refusal = str(error) if type(error) in (ValueError, InvalidValueError) else ""
        status = "failed" if refusal else _status_after(call, error)
        outcome = {"status": status, "error": repr(error), "refusal": refusal}
    else:
        outcome = {"status": "done", "result": result} | _reported_failure(call, result)
    return call.model_copy(update=outcome)


def _status_after(call: Call, error: Exception) -> Outcome:
    """After a timeout or a dropped connection, the other side may still have acted."""
    causes: list[BaseException] = []
    cause: BaseException | None = error
    while cause and cause not in causes:
        causes.append(cause)
        cause = cause.__cause__ or cause.__context__
    kinds = " ".join(kind.__name__ for cause in causes for kind in type(cause).__mro__)
    if isinstance(error, CancelledError) or "Timeout" in kinds:
        return "timed_out"
    return "unknown" if _CUT_OFF.search(kinds) and not call.read_only else "failed"


def _reported_failure(call: Call, result: Any) -> dict[str, str]:
    """Many functions return their failure instead of raising it."""
    if call.read_only and not (isinstance(result, dict) and result.keys() == {"error"}):
        return {}  # What is looked up may well be somebody else's error.
    fields = result if isinstance(result, dict) else {"ok": result}
    is_false = any(fields.get(name) is False for name in ("ok", "success"))
    if not (is_false or fields.get("error") or fields.get("status") in ("error", "failed")):
        return {}
    reason = fields.get("error") or fields.get("message") or fields.get("reason")
    refusal = reason if isinstance(reason, str) else ""
    return {"status": "failed", "error": f"It returned {result!r}.", "refusal": refusal}


def _jsonable(result: Any) -> Any:
    def fallback(value: Any) -> Any:
        if hasattr(value, "keys"):  # A database row.
            return dict(value)
        return value._asdict() if hasattr(value, "_asdict") else str(value)

    try:
        return from_json(to_json(result, fallback=fallback, inf_nan_mode="strings"))
    except Exception:  # The call has succeeded, however odd its result.
        return ascii(result)


async def _within(awaitable: Awaitable[Any], timeout: float | None) -> Any:
    return await asyncio.wait_for(awaitable, timeout)


def _in_thread(work: Callable[[], Any]) -> Future[Any]:
    """Python cannot stop a thread, so one that hangs is left behind. It holds up nothing."""
    future: Future[Any] = Future()

    def target() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=copy_context().run, args=[target], name="kgdst-call", daemon=True).start()
    return future


@cache
def _loop(process: int) -> Loop:
    """One loop for a process, because async clients stay bound to the loop that first used them."""
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name="kgdst-loop", daemon=True).start()
    return loop
