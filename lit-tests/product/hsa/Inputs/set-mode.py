"""Gives the kernels of a Clang program for an AMD GPU another execution mode, in place.

usage: set-mode.py PROGRAM MODE
"""

import re
import subprocess
import sys
from pathlib import Path

program = Path(sys.argv[1])
contents = bytearray(program.read_bytes())
# An ELF header for AMD's HSA ABI.
start = contents.index(b"\x7fELF\x02\x01\x01\x40")
Path("image").write_bytes(contents[start:])
listing = subprocess.check_output(["readelf", "-W", "-S", "--dyn-syms", "image"], text=True)
sections = re.findall(r"\[ *(\d+)\] .* PROGBITS +(\w+) (\w+)", listing)
to_offset = {index: int(offset, 16) - int(address, 16) for index, address, offset in sections}
variable = r": (\w{16}) .* (\d+) \S+(_kernel_environment|_exec_mode)$"
for address, section, kind in re.findall(variable, listing, re.MULTILINE):
    place = start + to_offset[section] + int(address, 16)
    contents[place + (0 if kind == "_exec_mode" else 2)] = int(sys.argv[2])
program.write_bytes(contents)
