"""Findings are data: their arguments, places and suggestions, as JSON and as SARIF."""

import json
import re

import pytest

from support.cli import ROOT, report, trueshape
from support.faulty import make_files

SPARSE = "sparse_categorical_crossentropy"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faulty")
    make_files(folder)
    return folder


def first_finding(folder, command):
    done = trueshape(*command.split(), "--json", status=None, cwd=folder)
    return json.loads(done.stdout)["findings"][0]


def places(finding):
    return {(one["role"], one["kind"], one["name"], one["axis"]) for one in finding["places"]}


def actions(finding):
    return [suggestion["actions"] for suggestion in finding["suggestions"]]


def test_labels_that_suit_another_loss(folder):
    finding = first_finding(folder, "check classifier --input photos.npy --label classes.npy")
    assert finding["arguments"] == {
        "loss": "categorical_crossentropy",
        "output": "head",
        "predictions": [4, 5],
        "expected": [4, 5],
        "found": [4],
    }
    assert places(finding) == {
        ("at", "loss", "categorical_crossentropy", None),
        ("cause", "data", "classes.npy", None),
    }
    assert finding["suggestions"] == [
        {"confidence": "certain", "actions": [{"type": "use-loss", "loss": SPARSE}]}
    ]


def test_edits_that_belong_together_are_one_suggestion(folder):
    finding = first_finding(folder, "check unflattened --input series.npy --label classes.npy")
    insertion = {"type": "insert-layer", "class_name": "Flatten", "before": "hidden"}
    assert actions(finding) == [[insertion, {"type": "use-loss", "loss": SPARSE}]]
    assert finding["suggestions"][0]["confidence"] == "needs-review"
    assert ("cause", "layer", "hidden", None) in places(finding)


def test_labels_of_another_width_name_the_axis(folder):
    finding = first_finding(folder, "check classifier --shape 4,20,20,3 --label-shape 4,7")
    assert ("at", "loss", "categorical_crossentropy", 1) in places(finding)
    resize = {"type": "resize-output", "layer": "head", "setting": "units", "value": 7}
    assert actions(finding) == [[resize]]


def test_a_size_is_traced_to_the_axes_of_the_input(folder):
    finding = first_finding(folder, "check classifier --input large.npy")
    facts = finding["arguments"]
    assert (facts["size"], facts["other_size"], facts["found"]) == (484, 324, [1, 24, 24, 3])
    assert places(finding) == {
        ("at", "layer", "head", 1),
        ("cause", "data", "large.npy", None),
        ("related", "input", "image", 1),
        ("related", "input", "image", 2),
    }


def test_sizes_that_would_work_are_alternatives(folder):
    finding = first_finding(folder, "check unet --shape 1,40,40,1")
    assert [action["shape"] for [action] in actions(finding)] == [[1, 32, 32, 1], [1, 48, 48, 1]]
    assert finding["arguments"]["requires"] == "h % 16 == 0 and w % 16 == 0"


def test_data_that_lacks_an_axis(folder):
    finding = first_finding(folder, "check classifier --input photo.npy")
    assert finding["arguments"] == {"expected": ["batch", "h", "w", 3], "found": [20, 20, 3]}
    [[action]] = actions(finding)
    assert (action["method"], action["axes"], action["shape"]) == ("add-axes", [0], [1, 20, 20, 3])


def test_a_weight_that_does_not_fit(folder):
    facts = first_finding(folder, "check more-classes --input photos.npy")["arguments"]
    assert (facts["weight"], facts["expected"], facts["found"]) == ("kernel", [324, 7], [324, 5])


def test_a_target_that_needs_a_fix_or_another_format(folder):
    finding = first_finding(folder, "check keeps-axes --target tfjs-cpu")
    assert finding["arguments"]["target"] == "tfjs-cpu"
    assert [place["op"] for place in finding["places"]] == ["GlobalAveragePooling2D"] * 2
    assert actions(finding) == [[{"type": "fix", "target": "tfjs-cpu", "shapes": []}]]
    finding = first_finding(folder, "check unit-norm --target tfjs-cpu")
    assert actions(finding) == [[{"type": "convert", "format": "tfjs_graph_model"}]]


def test_an_option_is_a_flag_as_a_cause_and_has_its_own_name_as_a_place(folder):
    finding = first_finding(folder, "check classifier --label-shape 4,5 --loss lost")
    assert (finding["cause"], places(finding)) == ("--loss", {("cause", "option", "loss", None)})


def test_a_file_is_a_place(folder):
    finding = first_finding(folder, "check pointer.h5")
    assert places(finding) == {("cause", "file", "pointer.h5", None)}


def test_fix_applies_the_setting_that_check_suggests(folder, tmp_path):
    edit = {"type": "change-setting", "layer": "second", "setting": "padding", "value": "same"}
    finding = first_finding(folder, "check residual")
    assert actions(finding) == [[edit]]
    refusal = first_finding(folder, "fix residual --dry-run")
    assert actions(refusal) == [[edit, {"type": "set-option", "option": "change_layers"}]]
    fixed = report("fix", folder / "residual", "--change-layers", "-o", tmp_path / "fixed")
    assert fixed["changes"][0]["description"].startswith(finding["help"])
    assert report("check", tmp_path / "fixed")["outputs"][0]["shape"] == ["batch", 8, 8, 2]


def test_sarif_has_the_same_data(folder):
    finding = first_finding(folder, "check residual")
    log = json.loads(trueshape("check", "residual", "--sarif", status=1, cwd=folder).stdout)
    [result] = log["runs"][0]["results"]
    members = ("cause", "arguments", "places", "suggestions")
    assert result["properties"] == {name: finding[name] for name in members}
    cause = result["relatedLocations"][0]
    assert (cause["message"]["text"], cause["logicalLocations"]) == ("cause", [{"name": "second"}])


def test_only_the_command_and_the_reports_know_the_flags():
    """Other interfaces show the engine's text too, so it gives advice as suggestions."""
    literal = re.compile(r'"(?:[^"\\\n]|\\.)*"')
    of_the_command = re.compile(r"(?<![\w-])--[a-z]|\btrueshape [a-z]")
    sources = [path for path in (ROOT / "src").rglob("*") if path.suffix in (".cpp", ".h")]
    found = [
        f"{path.relative_to(ROOT)}: {text}"
        for path in sources
        if path.relative_to(ROOT / "src").parts[0] not in ("cli", "report")
        for text in literal.findall(path.read_text())
        if of_the_command.search(text)
    ]
    assert sources
    assert found == []


def test_a_fault_that_names_no_cause_is_blamed_on_its_layer(folder):
    finding = first_finding(folder, "check headless")
    assert places(finding) == {("at", "layer", "head", None), ("cause", "layer", "head", None)}
