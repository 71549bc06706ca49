"""The forms of `check` that are meant for CI and for a browser."""

import json
import re

import numpy as np

from support.cli import data_arguments, trueshape
from support.models import Layers


def test_strict_makes_warnings_fail(tmp_path):
    arguments = ["check", Layers([1]).dense("y", 1, 2).save(tmp_path)]
    arguments += data_arguments(tmp_path, [[[np.nan]]])
    assert "warning[not-finite]" in trueshape(*arguments).stdout
    assert "error[not-finite]" in trueshape(*arguments, "--strict", status=1).stdout


def test_sarif_locates_a_finding(tmp_path):
    Layers([4]).dense("head", 5, 2).save(tmp_path / "my model")
    log = json.loads(trueshape("check", "my model", "--sarif", status=1, cwd=tmp_path).stdout)
    [result] = log["runs"][0]["results"]
    assert (log["version"], result["level"]) == ("2.1.0", "error")
    assert log["runs"][0]["tool"]["driver"]["rules"] == [{"id": result["ruleId"]}]
    assert result["locations"] == [
        {
            "physicalLocation": {"artifactLocation": {"uri": "my%20model"}},
            "logicalLocations": [{"name": "head"}],
        }
    ]


def test_sarif_reports_a_missing_file(tmp_path):
    log = json.loads(trueshape("check", tmp_path / "absent", "--sarif", status=1).stdout)
    assert log["runs"][0]["results"][0]["ruleId"] == "bad-file"


def test_the_page_stands_alone_and_keeps_names_as_data(tmp_path):
    name = "</script><b>x"
    model = Layers([None], name).dense("head", 5, 2).save(tmp_path)
    trueshape("check", model, "--shape", "3,4", "--html", tmp_path / "page.html", status=1)
    page = (tmp_path / "page.html").read_text()
    assert name not in page
    assert not re.search(r"\b(src|href)=", page)
    data = json.loads(re.search(r'application/json">(.*?)</script>', page, re.DOTALL)[1])
    assert [layer["name"] for layer in data["layers"]] == [name, "head"]
    assert data["layers"][1]["inputs"] == [{"layer": 0, "shape": [3, 4]}]
