"""`claudefs completion`."""

import click

from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.cli.completing.scripts import SCRIPTS


@command(None, needs_root=False)
@click.argument("shell", type=click.Choice(list(SCRIPTS)), metavar="|".join(SCRIPTS))
def completion(app: App, shell: str) -> None:
    """Print the script that makes Tab complete claudefs.

    $ eval "$(claudefs completion bash)"  # in ~/.bashrc, or on macOS in ~/.bash_profile
    $ source <(claudefs completion zsh)  # in ~/.zshrc, after compinit
    $ claudefs completion fish > ~/.config/fish/completions/claudefs.fish
    $ claudefs completion powershell | Out-String | Invoke-Expression  # in $PROFILE

    Tab then completes commands, options and JSON keys, and the names of your sessions, projects,
    teams, agents, tasks and plans. If the line already has a --root, the names come from there.
    """
    app.console.never_page()
    app.console.write(SCRIPTS[shell])
