"""The release builds."""

import re

import pytest

from rig.system import BUILD, run


@pytest.mark.parametrize(
    "program", ["davit-controller", "davit-launcher", "davit-node", "davit-shim", "kubectl-davit"]
)
def test_a_program_is_hardened(program):
    facts = run("readelf", "--wide", "--dynamic", "--segments", "--syms", BUILD / program)
    assert re.search(r"Flags: NOW PIE", facts)
    assert "GNU_RELRO" in facts
    assert "__stack_chk_fail" in facts
    assert re.search(r"__v?\w*printf_chk", facts)
    assert not re.search(r"GNU_STACK.* RWE ", facts)
