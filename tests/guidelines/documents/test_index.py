import datetime
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from guidelines.documents.document import DocumentError
from guidelines.documents.index import Listed, PassageIndex
from guidelines.names import bundled_names
from tests.guidelines.documents.samples import HANDBOOK, as_json, label, spl


def test_an_added_label_is_listed_with_its_names(index, write):
    shares = []
    summary = index.add(write("a.json", as_json(label())), shares.append)
    title = "Zorbex (zorbatinib mesylate), oral: US label"
    assert index.documents() == [Listed(title, "zorbatinib", datetime.date(2026, 1, 1), summary.passages)]
    assert index.drug_names() == {"zorbatinib": ("zorbatinib mesylate", "Zorbex")}
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_adding_twice_changes_nothing(index, write):
    paths = [write("a.json", as_json(label())), write("a.md", HANDBOOK)]
    assert [index.add(path).added for path in paths] == [1, 1]
    before = index.documents(), index.about_kidneys("zorbatinib")
    assert [index.add(path).unchanged for path in paths] == [1, 1]
    assert (index.documents(), index.about_kidneys("zorbatinib")) == before


def test_a_newer_label_replaces_an_older_and_never_the_reverse(index, write):
    old = write("old.json", as_json(label(version=9)))
    index.add(old)
    assert index.add(write("new.json", as_json(label(version=10, dose="400 mg")))).replaced == 1
    assert index.add(old).older == 1
    assert index.add(write("old.xml", spl(version=2))).older == 1
    texts = " ".join(each.text for each in index.search("zorbatinib", 20))
    assert "400 mg" in texts
    assert "250 mg" not in texts


def test_a_passages_id_changes_with_its_text(index, write):
    index.add(write("a.md", HANDBOOK))
    [before] = index.search("blood pressure")
    index.add(write("a.md", HANDBOOK.replace("120", "130")))
    [after] = index.search("blood pressure")
    assert "130" in after.text
    assert after.id != before.id


@pytest.mark.parametrize(
    ("name", "title", "count"),
    [("a.md", "Another title", 1), ("b.md", "CKD Handbook v2 (2027)", 1), ("icu/a.md", "ICU handbook", 2)],
)
def test_a_document_is_replaced_by_one_with_its_path_or_title(index, write, name, title, count):
    index.add(write("a.md", HANDBOOK))
    summary = index.add(write(name, f"# {title}\n\nNew text."))
    assert len(index.documents()) == count
    assert summary.replaced_titles == (("CKD handbook",) if count == 1 else ())
    assert bool(index.search("hyperkalemia")) == (count == 2)


def test_a_file_refused_at_its_last_label_adds_nothing(index, write):
    labels = [label(set_id=str(number)) for number in range(30)]
    with pytest.raises(DocumentError, match="label 31"):
        index.add(write("a.json", as_json(*labels, {})))
    assert index.documents() == []


def test_a_running_index_sees_what_another_adds(index, site_engine, write):
    other = PassageIndex(site_engine, bundled_names())
    other.add(write("a.md", HANDBOOK))
    assert index.search("Zorbex in renal impairment") == ()
    other.add(write("a.json", as_json(label())))
    assert index.search("Zorbex in renal impairment")[0].drug == "zorbatinib"


def test_adding_at_once_stores_one_copy(index, write):
    path = write("a.json", as_json(label()))
    with ThreadPoolExecutor(4) as pool:
        assert sum(summary.added for summary in pool.map(index.add, [path] * 4)) == 1
    assert len(index.documents()) == 1


def test_importing_the_index_loads_no_reader():
    code = "import sys, guidelines.documents.index; print({'pypdfium2', 'defusedxml'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
