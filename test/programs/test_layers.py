"""The check of the source layout, which `make lint` runs, finds each kind of fault."""

import pytest

import layers


@pytest.mark.parametrize(
    "files, fault",
    [
        ({"kube/a.c": "api/vm.h"}, "may not use lib/api"),
        ({"launcher/qemu/a.c": "api/vm.h"}, "may not use lib/api"),
        ({"controller/vm/a.c": "controller/claim/b.h"}, "may not use lib/controller/claim/b.h"),
        ({"controller/vm/a.c": "controller/b.h"}, "may not use lib/controller/b.h"),
        ({"base/a.c": "base/b.h", "base/b.c": "base/a.h"}, "include each other"),
        ({"extra/a.c": "base/b.h"}, "not in the layout"),
    ],
)
def test_a_forbidden_include_is_reported(tmp_path, files, fault):
    for name, header in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'#include "{header}"\n')

    [found] = layers.faults(layers.read_includes(tmp_path))
    assert fault in found
