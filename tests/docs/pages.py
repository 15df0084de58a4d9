"""The examples on the manual's pages. `python -m tests.docs.pages` rewrites the outputs that they show."""

import contextlib
import io
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# A text block straight after a Python block is what that prints.
EXAMPLE = re.compile(r"```python\n(?P<code>[^`]*)```\n\n```text\n(?P<output>[^`]*)```")


def blocks(page, language):
    """The page with everything but that language's blocks blanked, so that errors give the page's lines."""
    lines, indent = [], None
    for line in page.read_text(encoding="utf-8").splitlines():
        if line.lstrip().startswith("```"):
            indent = line.index("`") if line.strip() == f"```{language}" else None
            lines.append("")
        else:
            lines.append("" if indent is None else line[indent:])
    return "\n".join(lines)


def examples(page):
    """The blocks that show their output. They may use one another's variables, but no other block's."""
    return list(EXAMPLE.finditer(page.read_text(encoding="utf-8")))


def outputs(page, seed=1):
    variables, printed = {}, []
    for example in examples(page):
        with contextlib.redirect_stdout(io.StringIO()) as stream:
            exec(example["code"].replace("seed=1", f"seed={seed}"), variables)
        printed.append("".join(f"{line.rstrip()}\n" for line in stream.getvalue().splitlines()))
    return printed


def rewrite(page):
    text = page.read_text(encoding="utf-8")
    for example, output in reversed(list(zip(examples(page), outputs(page), strict=True))):
        text = text[: example.start("output")] + output + text[example.end("output") :]
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    for page in filter(examples, PAGES):
        rewrite(page)
