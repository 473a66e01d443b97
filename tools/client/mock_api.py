"""A mock of the Messages API, which answers from scripts and records each request."""

import json
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

TITLE = "Round the cart total"
DEFAULT_REPLY = "Done."
_USAGE = {
    "input_tokens": 100,
    "cache_creation_input_tokens": 2000,
    "cache_read_input_tokens": 10000,
    "output_tokens": 50,
}


def say(text: str) -> Json:
    """Make a text block of a response."""
    return {"type": "text", "text": text}


def think(text: str) -> Json:
    """Make a thinking block of a response."""
    return {"type": "thinking", "thinking": text}


def call(tool: str, **arguments: Any) -> Json:
    """Make a tool call with a new id."""
    return {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": tool, "input": arguments}


def pause(seconds: float) -> Json:
    """Make a block that is not sent, but holds the whole response back for so long."""
    return {"type": "pause", "seconds": seconds}


def fail(message: str, status: int = 400) -> Json:
    """Make a block that turns the response into an API error, which the client does not retry."""
    error = {"type": "invalid_request_error" if status == 400 else "api_error", "message": message}
    return {"type": "error", "error": error, "status": status}


@dataclass(frozen=True)
class Request:
    """One request from the client: the conversation so far, and the tools on offer."""

    body: Json

    @property
    def tools(self) -> set[str]:
        return {tool.get("name") for tool in self.body.get("tools", [])}

    @property
    def agent_tool(self) -> str:
        """The name that this client gives to the tool that starts a subagent."""
        return "Agent" if "Agent" in self.tools else "Task"

    def parameters_of(self, tool_name: str) -> set[str]:
        """Return a tool's parameter names, or none if this request does not offer the tool.

        An old client's request for a summary is such a request.
        """
        tools = (tool for tool in self.body["tools"] if tool["name"] == tool_name)
        return {name for tool in tools for name in tool["input_schema"]["properties"]}

    @property
    def input_text(self) -> str:
        """The text of all prompts, mail and reminders, without replies and tool results."""
        return "\n".join(_text(message["content"]) for message in self._input_messages())

    def result_of(self, tool_call: Json) -> str | None:
        """Return the text of a tool call's result, if the conversation has it yet."""
        for message in self._input_messages():
            for block in _blocks(message["content"]):
                if block.get("tool_use_id") == tool_call["id"]:
                    return _text(block.get("content", ""))
        return None

    def responses_since(self, trigger: str) -> int | None:
        """Count the responses since `trigger` last came as input; None if it never did."""
        responses = 0
        for message in reversed(self.body["messages"]):
            if message["role"] == "assistant":
                responses += 1
            elif trigger in _text(message["content"]):
                return responses
        return None

    def _input_messages(self) -> Iterator[Json]:
        return (message for message in self.body["messages"] if message["role"] != "assistant")


Response = list[Json]
# A script gives, in order, the responses that follow its trigger: a text in a prompt or in mail.
# It is a function of the request because clients differ in their tools.
Script = Callable[[Request], Sequence[Response]]


class MockApi(ThreadingHTTPServer):
    """An API server, which serves on a free loopback port from the moment that it is made."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.title = TITLE  # that it gives to any session
        self.scripts: dict[str, Script] = {}
        self.requests: list[Request] = []
        self.responses: list[Response] = []
        self.finished: set[str] = set()  # the triggers whose last response has been served
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def respond(self, request: Request) -> Response:
        """Return the response to a request, and record both unless it is a side request."""
        if not request.tools:  # a side request, such as the one for a title
            return [say(json.dumps({"title": self.title}))]
        response = self._scripted_response(request)
        self.requests.append(request)
        self.responses.append(response)
        return response

    def _scripted_response(self, request: Request) -> Response:
        """Return the next response of the script whose trigger the conversation holds."""
        # The newest script wins: older triggers stay in the conversation for good.
        for trigger, script in reversed(list(self.scripts.items())):
            position = request.responses_since(trigger)
            if position is None:
                continue
            responses = script(request)
            if position >= len(responses) - 1:
                self.finished.add(trigger)
            return responses[position] if position < len(responses) else [say(DEFAULT_REPLY)]
        return [say(DEFAULT_REPLY)]


def _blocks(content: str | list[Json]) -> list[Json]:
    return [say(content)] if isinstance(content, str) else content


def _text(content: str | list[Json]) -> str:
    return "\n".join(block["text"] for block in _blocks(content) if block["type"] == "text")


def _block_events(index: int, block: Json) -> Iterator[Json]:
    """Yield the stream events that deliver one content block."""
    if block["type"] == "text":
        empty = say("")
        deltas = [{"type": "text_delta", "text": block["text"]}]
    elif block["type"] == "thinking":
        empty = think("")
        deltas = [
            {"type": "thinking_delta", "thinking": block["thinking"]},
            {"type": "signature_delta", "signature": "mock"},
        ]
    else:
        empty = {**block, "input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
    yield {"type": "content_block_start", "index": index, "content_block": empty}
    for delta in deltas:
        yield {"type": "content_block_delta", "index": index, "delta": delta}
    yield {"type": "content_block_stop", "index": index}


def _events(model: str, response: Response) -> Iterator[Json]:
    """Yield the stream events that deliver a whole response."""
    message: Json = {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [],
        "stop_reason": None,
        "usage": {**_USAGE, "output_tokens": 1},
    }
    yield {"type": "message_start", "message": message}
    for index, block in enumerate(response):
        yield from _block_events(index, block)
    stop_reason = "tool_use" if response[-1]["type"] == "tool_use" else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": _USAGE}
    yield {"type": "message_stop"}


class _Handler(BaseHTTPRequestHandler):
    """Answers `POST /v1/messages` with server-sent events, or with an error."""

    server: MockApi

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if self.path.split("?")[0] != "/v1/messages":
            self.send_error(404)
            return
        request = Request(json.loads(body))
        response = self.server.respond(request)
        time.sleep(sum(block["seconds"] for block in response if block["type"] == "pause"))
        response = [block for block in response if block["type"] != "pause"]
        if response[0]["type"] == "error":
            error = {"type": "error", "error": response[0]["error"]}
            self._send(response[0]["status"], "application/json", json.dumps(error))
            return
        events = _events(request.body["model"], response)
        frames = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]
        self._send(200, "text/event-stream", "".join(frames))

    def _send(self, status: int, content_type: str, text: str) -> None:
        body = text.encode()
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(body)))
        self.send_header("request-id", f"req_{uuid.uuid4().hex}")
        self.send_header("x-should-retry", "false")
        with suppress(ConnectionError):  # the client may have gone during a pause
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Keep the access log off standard error."""
