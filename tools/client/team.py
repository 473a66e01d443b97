"""The tool calls that run a team, which differ from client to client."""

from tools.client.mock_api import Request, Response, call

LEAD, TEAMMATE = "team-lead", "researcher"
_TEAM = "shop-crew"


def create_team(request: Request) -> list[Response]:
    return [[call("TeamCreate", team_name=_TEAM)]] if "TeamCreate" in request.tools else []


def spawn_teammate(request: Request, prompt: str) -> Response:
    arguments = {"name": TEAMMATE, "subagent_type": "general-purpose", "prompt": prompt}
    if "TeamCreate" in request.tools:
        arguments["team_name"] = _TEAM
    return [call(request.agent_tool, description="Research", **arguments)]


def send_message(request: Request, to: str, text: str) -> Response:
    if "recipient" in request.parameters_of("SendMessage"):
        return [call("SendMessage", type="message", recipient=to, content=text, summary="A note")]
    return [call("SendMessage", to=to, message=text, summary="A note")]
