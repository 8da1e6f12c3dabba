# Makes the man page. The first input is what `gangway --list-options` prints. The second is the
# rest of the page, in which those commands take the place of the line .COMMANDS.
BEGIN { FS = "\t" }

function roff(text) {
  gsub(/\\/, "\\e", text)
  gsub(/-/, "\\-", text)
  return "\\&" text
}

function end_command() {
  if (shared != "")
    commands = commands ".PP\nAs above: " shared ".\n"
  shared = ""
  group = "-"
}

NR == FNR && $2 == "-" {
  end_command()
  commands = commands ".SS gangway " $1 "\n" roff($6) "\n"
  next
}

NR == FNR && $2 == "--help" { next }

NR == FNR && described[$2, $6]++ {
  shared = shared (shared == "" ? "" : ", ") "\\%\\fB" roff($2) "\\fR"
  next
}

NR == FNR {
  if ($5 != group && $5 != "-")
    commands = commands ".PP\n" roff($5) ":\n"
  group = $5
  commands = commands ".TP\n" ($2 ~ /^-/ ? "\\fB" : "\\fI") roff($2) "\\fR"
  if ($2 ~ /^-/ ? $3 != "-" : $3 ~ /\|/)
    commands = commands " \\fI" roff($3) "\\fR"
  commands = commands "\n" roff($6) ".\n"
  if ($4 != "-")
    commands = commands "Sets \\fB" $4 ($3 == "-" ? "=1" : "") "\\fR.\n"
  next
}

$0 == ".COMMANDS" {
  end_command()
  if (commands == "")
    exit 1
  printf "%s", commands
  next
}

{ print }
