"""`claudefs completion`."""

import click

from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.cli.completing.scripts import SCRIPTS


@command(None, needs_root=False)
@click.argument("shell", type=click.Choice(list(SCRIPTS)), metavar="bash|zsh|fish")
def completion(app: App, shell: str) -> None:
    """Print the script that makes Tab complete claudefs.

    $ source <(claudefs completion bash)  # in ~/.bashrc
    $ source <(claudefs completion zsh)  # in ~/.zshrc, after compinit
    $ claudefs completion fish > ~/.config/fish/completions/claudefs.fish

    It completes commands, options and fields, and the sessions, projects, teams, addresses,
    tasks and plans of the root, also of a --root that is already typed.
    """
    app.console.never_page()
    app.console.write(SCRIPTS[shell])
