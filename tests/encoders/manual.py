"""The examples in docs/, so that tests run the very text that users copy."""

import re
from pathlib import Path


def code_blocks(page, language, section=None):
    text = (Path(__file__).resolve().parents[2] / "docs" / page).read_text(encoding="utf-8")
    if section:
        text = text.split(f"\n## {section}\n")[1].split("\n## ")[0]
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)
