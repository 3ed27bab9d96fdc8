"""A row of a field table compiles only if its member has the type that the row's kind needs."""

import re
import subprocess
from pathlib import Path

import pytest

LIB = Path(__file__).resolve().parents[2] / "lib"

PRELUDE = """
#include "base/fields.h"

enum colour { RED, GREEN };
struct inner { const char *text; };
struct sample {
    const char *text;
    char letters[8];
    bool truth;
    int narrow;
    unsigned plain_unsigned;
    int64_t number;
    size_t count;
    enum colour colour;
    struct optional optional;
    struct inner inner;
    struct inner inners[2];
    const struct inner *pointer;
    const char **texts;
};
extern const struct field inner[];
"""

# A row with a gap for the member, the member that fits, and members that do not.
ROWS = [
    ('FIELD("k", STRING, struct sample, %s)', "text", "letters number texts"),
    ('FIELD("k", JSON, struct sample, %s)', "text", "pointer"),
    ('FIELD("k", BOOL, struct sample, %s)', "truth", "narrow"),
    ('FIELD("k", INT, struct sample, %s)', "number", "narrow count optional"),
    ('FIELD("k", TIME, struct sample, %s)', "number", "text"),
    ('FIELD("k", DURATION, struct sample, %s)', "number", "narrow"),
    ('FIELD("k", ENUM, struct sample, %s)', "colour", "narrow plain_unsigned truth number"),
    ('FIELD("k", OPTIONAL, struct sample, %s)', "optional", "number inner"),
    ('FIELD("k", MILLI, struct sample, %s)', "optional", "number"),
    ('FIELD("k", BYTES, struct sample, %s)', "optional", "number"),
    ('FIELD("k", STRUCT, struct sample, %s)', "inner", "pointer inners number"),
    ('POINTER_FIELD("k", struct sample, %s, inner)', "pointer", "text inners"),
    ('LIST_FIELD("k", struct sample, %s, count, inner)', "pointer", "texts inners"),
    ('LIST_FIELD("k", struct sample, pointer, %s, inner)', "count", "narrow number"),
    ('STRINGS_FIELD("k", struct sample, %s, count)', "texts", "text pointer"),
    ('STRINGS_FIELD("k", struct sample, texts, %s)', "count", "narrow"),
]


def compile_table(compiler, table_type, rows):
    body = "".join(f"    {{{row}}},\n" for row in rows)
    source = f"{PRELUDE}const struct {table_type} table[] = {{\n{body}}};\n"
    command = [compiler, "-std=gnu11", "-Wall", "-Werror", "-fsyntax-only", f"-I{LIB}", "-xc", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True, timeout=60)


def refused_members(result):
    return re.findall(r'error: .*"wrong type for the row: member (\w+)"', result.stderr)


def check_rows(compiler, table_type, rows):
    right = compile_table(compiler, table_type, [row % member for row, member, _ in rows])
    assert right.returncode == 0, right.stderr

    for row, _, members in rows:
        wrong = compile_table(compiler, table_type, [row % member for member in members.split()])
        assert wrong.returncode != 0, row
        assert refused_members(wrong) == members.split(), wrong.stderr


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_field_row_compiles_only_with_a_member_of_its_type(compiler):
    check_rows(compiler, "field", ROWS)
