# shellcheck shell=bash
# Bash completion for gangway. It asks the command itself for its commands and options.

# _gangway_offer WORD COMPGEN_OPTION...
_gangway_offer() { mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "${@:2}" -- "$1"); }

# _gangway_value WORD NAME: completes what the table calls NAME.
_gangway_value() {
  case $2 in
    *'|'*) _gangway_offer "$1" -W "${2//|/ }" ;;
    PROGRAM | COMPILER | FILE)
      compopt -o filenames 2>/dev/null
      _gangway_offer "$1" -f
      [[ $2 == FILE || $1 == */* ]] || _gangway_offer "$1" -c
      ;;
  esac
}

_gangway() {
  local command name value commands=(--help --version) arguments=()
  local -A options=()
  while IFS=$'\t' read -r command name value _; do
    if [[ $name == - ]]; then
      commands+=("$command")
    elif [[ $command != "${COMP_WORDS[1]}" ]]; then
      continue
    elif [[ $name == -* ]]; then
      options[$name]=$value
    else
      [[ $value == *'|'* ]] || value=$name
      arguments+=("$value")
    fi
  done < <("${1/#\~\//$HOME/}" --list-options 2>/dev/null)

  COMPREPLY=()
  if ((COMP_CWORD == 1)); then
    _gangway_offer "$2" -W "${commands[*]}"
    return
  fi

  # Bash breaks words at = and :, which belong to the value that they stand in.
  local place word awaited=- last=- given=0 options_ended=false
  for ((place = 2; place <= COMP_CWORD; place++)); do
    word=${COMP_WORDS[place]}
    if [[ $word == [=:] ]]; then
      awaited=$last
      [[ $awaited != - ]] || awaited=TEXT
    elif [[ $awaited != - ]]; then
      ((place == COMP_CWORD)) || awaited=- last=TEXT
    elif [[ $word == -* ]] && ! $options_ended; then
      if ((place == COMP_CWORD)); then
        _gangway_offer "$2" -W "${!options[*]}"
        return
      fi
      awaited=${options[$word]:--}
      last=$awaited
      [[ $word != -- ]] || options_ended=true
    elif ((place < COMP_CWORD)) && [[ ${COMP_WORDS[1]} == run ]]; then
      # The rest is the program's own command line.
      if declare -F _command_offset >/dev/null; then
        _command_offset "$place"
      else
        _gangway_value "$2" FILE
      fi
      return
    elif ((place < COMP_CWORD)); then
      given=$((given + 1))
    fi
  done

  [[ ${COMP_WORDS[1]} != run ]] || arguments=(PROGRAM)
  [[ $awaited != - ]] || awaited=${arguments[given]:-}
  _gangway_value "$2" "$awaited"
}

complete -F _gangway gangway
