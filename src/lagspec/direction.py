"""Names in scripts that run from right to left, such as Arabic and Hebrew, within text that runs the other way.

Unicode's rules for display join two such names and the signs between them into one reversed stretch. "a → b" would
then show as "b → a", and a number after a name would stand before it.
"""

import re

LETTER = r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
# Spaces, digits and a few signs may lie within a name. A comma or an arrow lies between two.
INNER = r"[ \d_./…\u200c\u200d-]"
WORDS = rf"{LETTER}(?:{INNER}*{LETTER})*(?:[ _-]?\d+)?"
NAME = re.compile(rf"{WORDS}(?: ?\({WORDS}\))?")
LEFT_TO_RIGHT_MARK = "\u200e"  # it prints nothing, and counts as a Latin letter does


def in_order(text: str) -> str:
    """The text with an invisible mark on each side of every right-to-left name, so that all else keeps its place."""
    return NAME.sub(rf"{LEFT_TO_RIGHT_MARK}\g<0>{LEFT_TO_RIGHT_MARK}", text)
