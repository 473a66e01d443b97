"""The script for each shell.

`claudefs __complete WORD...` prints a candidate on each line, with a tab and a description.
A first line of `:files` or `:dirs` asks the shell to add those.
"""

_BASH = r"""# bash completion for claudefs
_claudefs() {
    # bash breaks words at @, : and =, so claudefs gets the line, and the piece to replace.
    local line=${COMP_LINE:0:COMP_POINT}
    mapfile -t COMPREPLY < <(
        command claudefs __complete --bash "$line" "$2" "${COMP_TYPE-}" "${COLUMNS-}" 2>/dev/null
    )
    case ${COMPREPLY[0]-} in
        :files) compopt -o default ;;
        :dirs) compopt -o plusdirs ;;
        *) return 0 ;;
    esac
    COMPREPLY=("${COMPREPLY[@]:1}")
}
complete -o nosort -F _claudefs claudefs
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
    for line in (command claudefs __complete $words[2..-1] "$typed" 2>/dev/null)
        switch $line
            case :files
                __fish_complete_path "$word"
            case :dirs
                __fish_complete_directories "$word"
            case '*'
                echo $line
        end
    end
end
complete --command claudefs --no-files --keep-order --arguments '(__claudefs_complete)'
"""

SCRIPTS = {"bash": _BASH, "zsh": _ZSH, "fish": _FISH}
