# bash completion for claudefs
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
