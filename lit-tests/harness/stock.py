"""What the stock mode needs: the compiler's own runtime has faults that Gangway lacks."""

import re
import struct
from pathlib import Path
from typing import Any

from lit.BooleanExpression import BooleanExpression  # type: ignore[import]
from lit.TestRunner import IntegratedTestKeywordParser, ParserKind  # type: ignore[import]


class StockLines:
    """Like XFAIL and UNSUPPORTED, for the stock mode alone. lit fills the parsers in."""

    def __init__(self, features: set[str]):
        self.features = features
        keywords = ("STOCK-XFAIL:", "STOCK-UNSUPPORTED:")
        self.parsers = [IntegratedTestKeywordParser(k, ParserKind.BOOLEAN_EXPR) for k in keywords]

    def holds(self, parser: Any) -> bool:
        conditions = parser.getValue() or []
        return any(BooleanExpression.evaluate(condition, self.features) for condition in conditions)

    @property
    def fails(self) -> bool:
        return self.holds(self.parsers[0])

    @property
    def is_skipped(self) -> bool:
        # LLVM's runtime loads no PTX.
        return self.holds(self.parsers[1]) or "ptx-image" in self.features


def rewrite_cubin_headers(directory: Path) -> None:
    """Gives the cubins in a folder's programs the header that CUDA 12 wrote.

    Before LLVM 21, the runtime ignores a cubin with CUDA 13's header and runs on the host. The
    old flags go into the header's padding, from which bench/drivers/wrapper.c restores them.
    """
    for path in directory.iterdir():
        data = bytearray(path.read_bytes() if path.is_file() else b"")
        starts = [found.start() for found in re.finditer(b"\x7fELF\x02\x01\x01\x41\x08", data)]
        for start in starts:
            capability = data[start + 49]
            data[start + 7 : start + 9] = b"\x33\x07"
            data[start + 12 : start + 16] = data[start + 48 : start + 52]
            struct.pack_into("<I", data, start + 48, capability << 16 | 0x500 | capability)
        if starts:
            path.write_bytes(data)
