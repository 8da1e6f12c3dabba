"""The lines with which a program names a fault of the compiler's own plugin."""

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
        return self.holds(self.parsers[1])
