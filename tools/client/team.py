"""The tool calls that run a team, which differ from client to client."""

from tools.client.mock_api import Request, Response, call

LEAD, TEAMMATE = "team-lead", "researcher"
_TEAM = "shop-crew"


def create_team(request: Request) -> list[Response]:
    """Return the responses that create a team: none where a session has one by itself."""
    if "TeamCreate" not in request.tools:
        return []
    return [[call("TeamCreate", team_name=_TEAM)]]


def spawn_teammate(request: Request, prompt: str) -> Response:
    """Return the response that starts the teammate with `prompt`."""
    arguments = {"name": TEAMMATE, "subagent_type": "general-purpose", "prompt": prompt}
    if "TeamCreate" in request.tools:
        arguments["team_name"] = _TEAM
    return [call(request.agent_tool, description="Research", **arguments)]


def send_message(request: Request, to: str, text: str) -> Response:
    """Return the response that sends mail, with the parameters that this client expects."""
    if "recipient" in request.parameters_of("SendMessage"):
        return [call("SendMessage", type="message", recipient=to, content=text, summary="A note")]
    return [call("SendMessage", to=to, message=text, summary="A note")]
