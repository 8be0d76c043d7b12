"""The examples in docs/, so that tests run the very text that users copy."""

import re
from pathlib import Path


def code_blocks(page, language):
    text = (Path(__file__).resolve().parents[2] / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)
