# fish completion for claudefs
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
