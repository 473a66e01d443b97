# fish completion for claudefs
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
