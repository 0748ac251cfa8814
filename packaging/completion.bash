# Bash completion for tercet and md6sum. It reads commands, options and choices from --help.

_tercet() {
  local program=$1 current=$2 previous=$3 word words help
  local -a path=()
  help=$("$program" --help)
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word == [a-z]* && $help == *$'\nCommands:'*$'\n  '"$word "* ]] || break
    path+=("$word")
    help=$("$program" "${path[@]}" --help)
  done

  if [[ $previous == --device ]]; then
    words="auto all reference cpu cuda opencl"
  elif [[ $previous == --* && $help =~ [\ ,]"$previous "([a-z0-9-]+(\|[a-z0-9-]+)+) ]]; then
    words=${BASH_REMATCH[1]//|/ }
  elif [[ $current == -* ]]; then
    words=$(grep -oE '^  -[^ ]+' <<<"$help" | grep -oE -- '--[a-z0-9-]+')
  elif [[ $help == *$'\nCommands:'* ]]; then
    words=$(sed -n '/^Commands:/,/^$/s/^  \([a-z][^ ]*\).*/\1/p' <<<"$help")
  elif [[ -n $current && $help == *$'\n  CODE '* && $previous == "${path[-1]}" ]]; then
    words=$("$program" ldpc list | grep -oE '^[a-z0-9]+-[^ ]+')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _tercet tercet md6sum
