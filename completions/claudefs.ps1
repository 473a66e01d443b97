# PowerShell completion for claudefs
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
