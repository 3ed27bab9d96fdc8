"""Usage: embed.py OUTPUT FILE...

Writes YAML files, as the documents of one text, into a C array."""

import sys
from pathlib import Path


def main(output: Path, sources: list[Path]) -> None:
    text = b"---\n".join(source.read_bytes() for source in sources)
    lines = ("".join(f"\\{byte:03o}" for byte in line) for line in text.splitlines(keepends=True))
    body = "\n".join(f'    "{line}"' for line in lines)
    output.write_text(f"const char embedded_crds[] =\n{body};\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])
