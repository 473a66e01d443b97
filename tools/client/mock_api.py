"""A Messages API that answers from scripts, and remembers what it was told."""

import json
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

TITLE = "Round the cart total"
FALLBACK = "Done."
_USAGE = {
    "input_tokens": 100,
    "cache_creation_input_tokens": 2000,
    "cache_read_input_tokens": 10000,
    "output_tokens": 50,
}


def say(text: str) -> Json:
    return {"type": "text", "text": text}


def think(text: str) -> Json:
    return {"type": "thinking", "thinking": text}


def call(tool: str, **arguments: Any) -> Json:
    return {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": tool, "input": arguments}


@dataclass(frozen=True)
class Request:
    """What a model was sent."""

    body: Json

    @property
    def tools(self) -> set[str]:
        return {tool.get("name") for tool in self.body.get("tools", [])}

    @property
    def agent_tool(self) -> str:
        return "Agent" if "Agent" in self.tools else "Task"

    def parameters_of(self, tool_name: str) -> set[str]:
        """Empty where the tool is not on offer, as in an old client's request for a summary."""
        tools = (tool for tool in self.body["tools"] if tool["name"] == tool_name)
        return {name for tool in tools for name in tool["input_schema"]["properties"]}

    @property
    def told(self) -> str:
        """Prompts, mail and reminders: all but the model's own words and its tools' results."""
        return "\n".join(_text(message["content"]) for message in self._inputs())

    def result_of(self, tool_call: Json) -> str | None:
        for message in self._inputs():
            for block in _blocks(message["content"]):
                if block.get("tool_use_id") == tool_call["id"]:
                    return _text(block.get("content", ""))
        return None

    def responses_since(self, cue: str) -> int | None:
        """How often the model has answered since it was last told `cue`, if it ever was."""
        responses = 0
        for message in reversed(self.body["messages"]):
            if message["role"] == "assistant":
                responses += 1
            elif cue in _text(message["content"]):
                return responses
        return None

    def _inputs(self) -> Iterator[Json]:
        return (message for message in self.body["messages"] if message["role"] != "assistant")


Response = list[Json]
# A script gives the responses to one cue, in order. It is a function of the request because
# clients differ in their tools.
Script = Callable[[Request], Sequence[Response]]


class MockApi(ThreadingHTTPServer):
    """Serves on a free loopback port from the moment that it is made."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.scripts: dict[str, Script] = {}
        self.requests: list[Request] = []
        self.responses: list[Response] = []
        self.finished: set[str] = set()  # the cues whose last response has been served
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def respond(self, request: Request) -> Response:
        if not request.tools:  # a side request, such as the one for a title
            return [say(json.dumps({"title": TITLE}))]
        response = self._scripted(request)
        self.requests.append(request)
        self.responses.append(response)
        return response

    def _scripted(self, request: Request) -> Response:
        # The newest script wins: older cues stay in the conversation for good.
        for cue, script in reversed(list(self.scripts.items())):
            if (position := request.responses_since(cue)) is not None:
                responses = script(request)
                if position >= len(responses) - 1:
                    self.finished.add(cue)
                return responses[position] if position < len(responses) else [say(FALLBACK)]
        return [say(FALLBACK)]


def _blocks(content: str | list[Json]) -> list[Json]:
    return [say(content)] if isinstance(content, str) else content


def _text(content: str | list[Json]) -> str:
    return "\n".join(block["text"] for block in _blocks(content) if block["type"] == "text")


def _block_events(index: int, block: Json) -> Iterator[Json]:
    if block["type"] == "text":
        empty, deltas = say(""), [{"type": "text_delta", "text": block["text"]}]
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
    message: Json = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant"}
    message.update(model=model, content=[], stop_reason=None, usage={**_USAGE, "output_tokens": 1})
    yield {"type": "message_start", "message": message}
    for index, block in enumerate(response):
        yield from _block_events(index, block)
    stop_reason = "tool_use" if response[-1]["type"] == "tool_use" else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": _USAGE}
    yield {"type": "message_stop"}


class _Handler(BaseHTTPRequestHandler):
    server: MockApi

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if self.path.split("?")[0] != "/v1/messages":
            self.send_error(404)
            return
        request = Request(json.loads(body))
        events = _events(request.body["model"], self.server.respond(request))
        stream = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events).encode()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("content-length", str(len(stream)))
        self.send_header("request-id", f"req_{uuid.uuid4().hex}")
        self.end_headers()
        self.wfile.write(stream)

    def log_message(self, format: str, *args: Any) -> None:
        """Keep the access log off standard error."""
