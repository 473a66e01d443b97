"""`claudefs schema`, and `claudefs completion` with the script for each shell.

A script calls `claudefs __complete WORD...`, which prints a candidate on each line, with a tab and
a description. A first line of `:files` or `:dirs` asks the shell to add those. bash and PowerShell
leave the quoting to claudefs, and each has a module in completing/ for that.
"""

import click

from claudefs.base import codec
from claudefs.base.errors import unknown_name
from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import command

_BASH = r"""# bash completion for claudefs
_claudefs() {
    # bash breaks words at @, : and =, so claudefs gets the line, and the piece to replace.
    local line=${COMP_LINE:0:COMP_POINT} reply
    if ! type compopt &>/dev/null; then # bash 3.2, as on macOS, counts COMP_POINT in bytes
        line=$(LC_ALL=C; printf %s "${COMP_LINE:0:COMP_POINT}")
    fi
    COMPREPLY=()
    while IFS= read -r reply; do
        case $reply in
            :files) compopt -o default 2>/dev/null ;;
            :dirs) compopt -o plusdirs 2>/dev/null ;;
            *) COMPREPLY+=("$reply") ;;
        esac
    done < <(
        command claudefs __complete --bash "$line" "$2" "${COMP_TYPE-}" "${COLUMNS-}" 2>/dev/null
    )
    return 0
}
if type compopt &>/dev/null; then
    complete -o nosort -F _claudefs claudefs 2>/dev/null || complete -F _claudefs claudefs
else # bash 3.2 cannot be asked for files later, so it offers them whenever claudefs has nothing
    complete -o default -F _claudefs claudefs
fi
"""

_ZSH = r"""#compdef claudefs
_claudefs() {
    local -a typed lines described
    local line result=1 quote=$compstate[quote]
    local current=$quote$PREFIX$quote[-1]
    typed=("${(@Q)words[2,CURRENT-1]}" "${(Q)current}")
    lines=(${(f)"$(command claudefs __complete "${typed[@]}" 2>/dev/null)"})
    for line in $lines; do
        [[ $line == :(files|dirs) ]] && continue
        described+=("${${${line%%$'\t'*}//\\/\\\\}//:/\\:}:${line#*$'\t'}")
    done
    described=(${described%:})
    _describe -V value described && result=0
    if [[ $lines[1] == :(files|dirs) ]]; then
        compset -P '--[^=]##='
        if [[ $lines[1] == :dirs ]]; then _files -/; else _files; fi && result=0
    fi
    return result
}
if [[ $funcstack[1] == _claudefs ]]; then _claudefs "$@"; else compdef _claudefs claudefs; fi
"""

_FISH = r"""# fish completion for claudefs
function __claudefs_complete
    set -l word (commandline --current-token --cut-at-cursor)
    set -l typed (string unescape -- $word; or echo $word)
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l option (string match --regex -- '^--[^=]+=' $word)
    set -l path (string replace --regex -- '^--[^=]+=' '' $word)
    for line in (command claudefs __complete $words[2..-1] "$typed" 2>/dev/null)
        switch $line
            case :files
                string join -- \n "$option"(__fish_complete_path "$path")
            case :dirs
                string join -- \n "$option"(__fish_complete_directories "$path")
            case '*'
                echo $line
        end
    end
end
complete --command claudefs --no-files --keep-order --arguments '(__claudefs_complete)'
"""

# Windows PowerShell 5.1 must accept this too: only ASCII, and none of the operators of version 7.
_POWERSHELL = r"""# PowerShell completion for claudefs
Register-ArgumentCompleter -Native -CommandName claudefs, claudefs.exe -ScriptBlock {
    param($word, $command, $cursor)
    Set-StrictMode -Off
    $ErrorActionPreference = 'SilentlyContinue'

    # The words up to the cursor, as they were typed. Nothing in them is evaluated.
    $typed = @()
    foreach ($element in $command.CommandElements) {
        $extent = $element.Extent
        if ($extent.StartOffset -ge $cursor) { break }
        $end = [Math]::Min($extent.EndOffset, $cursor)
        $typed += $extent.Text.Substring(0, $end - $extent.StartOffset)
    }
    if ($end -lt $cursor) { $typed += '' }

    # Base64 is safe from the console's code page, and from the quoting of arguments.
    $utf8 = [Text.Encoding]::UTF8
    $request = [Convert]::ToBase64String($utf8.GetBytes($typed -join "`0"))
    $status = $global:LASTEXITCODE
    $replies = claudefs __complete --powershell $request 2>$null
    $global:LASTEXITCODE = $status

    # Before 7.3, a double quote in a value would split it into several arguments.
    $passesQuotes = $PSNativeCommandArgumentPassing -in 'Standard', 'Windows'
    foreach ($reply in $replies) {
        $fields = $utf8.GetString([Convert]::FromBase64String($reply))
        $text, $label, $type, $tip = $fields.Split("`t")
        if ($passesQuotes -or -not $text.Contains('"')) {
            [Management.Automation.CompletionResult]::new($text, $label, $type, $tip)
        }
    }
}
"""

SCRIPTS = {"bash": _BASH, "zsh": _ZSH, "fish": _FISH, "powershell": _POWERSHELL}


@command(None, needs_root=False)
@options.argument("record", completes="record", required=False)
def schema(app: App, record: str | None) -> None:
    """Print the JSON Schema of what --json prints.

    $ claudefs schema event | jq '.properties.kind.enum'
    $ claudefs schema | jq '."$defs" | keys'  # the records' names

    RECORD is one kind of JSON object, such as `session` or `event`. Without it, you get all of
    them.
    """
    from claudefs.model.schema import RECORDS, schema_of

    name = None
    if record is not None:
        # The docs' spellings work too, such as "Usage row".
        name = "-".join(record.lower().replace("_", " ").split()).removesuffix("-row")
        if name not in RECORDS:
            raise unknown_name("record", record, (), f"choose from {', '.join(RECORDS)}")
    app.out.json(codec.dumps(schema_of(name), indent=app.out.form != "ndjson") + b"\n")


@command(None, needs_root=False, pages=False)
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
    app.console.write(SCRIPTS[shell])
