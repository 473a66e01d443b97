# bash completion for claudefs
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
