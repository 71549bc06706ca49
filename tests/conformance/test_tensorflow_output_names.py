"""A function names a tensor after its op's output argument, so the engine must know them all."""

import re

from tensorflow.python.framework import op_def_registry

from support.cli import ROOT


def spelt(argument):
    length = argument.number_attr or argument.type_list_attr
    return f"{argument.name}*{length}" if length else argument.name


def test_every_op_with_several_output_arguments_is_listed():
    source = (ROOT / "src" / "frontends" / "tensorflow" / "output_names.cpp").read_text()
    rows = re.findall(r'\{"([^"]+)",\s*"([^"]+)"\}', re.sub(r'"\s+"', "", source))
    ours = {op: arguments for ops, arguments in rows for op in ops.split()}

    supported = (ROOT / "docs" / "ops.md").read_text().split("## The list")[1]
    definitions = map(op_def_registry.get, {*re.findall(r"`(\w+)`", supported), *ours})
    theirs = {
        op.name: " ".join(map(spelt, op.output_arg))
        for op in definitions
        if op and len(op.output_arg) > 1
    }
    assert set(ours.items()) ^ set(theirs.items()) == set()
