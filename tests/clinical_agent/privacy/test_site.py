import pytest

from clinical_agent.privacy.masker import Masker
from clinical_agent.privacy.site import SiteMaskingError, load_site_masking
from tools.records.record import Patient

FILE = """keep = ["Medichek", "Okafor bundle"]

[patterns]
MRN = 'H\\d{2}[A-Z]'
study = ['S-\\d\\d', 'T-\\d\\d']
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "masking.toml").write_text(text, encoding)
        return load_site_masking(tmp_path / "masking.toml")

    return load


def test_a_sites_patterns_are_masked_and_its_words_kept(load, masker):
    text = "h12x in T-04: medichek, the Okafor bundle"
    assert masker.session(None).mask(text) == "h12x in T-04: [NAME_1], the [NAME_2] bundle"
    session = Masker([], load(FILE)).session(None)
    assert session.mask(text) == "[MRN_1] in [STUDY_1]: medichek, the Okafor bundle"
    assert session.mask("ask Okafor") == "ask [NAME_1]"


def test_a_kept_word_does_not_uncover_the_patient(load):
    session = Masker([], load('keep = ["Okafor"]')).session(Patient("test", "1", names=("Ada Okafor",)))
    assert session.mask("is okafor on it") == "is [NAME_1] on it"


def test_a_file_saved_on_windows_reads_the_same(load):
    assert load(FILE.replace("\n", "\r\n"), "utf-8-sig") == load(FILE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kept = []", "unknown key 'kept'"),
        ("keep = 'one'", "list of words"),
        ("patterns = ['a']", "must be a table"),
        ("[patterns]\nkeep = ['a']", "must come above"),
        ("[patterns]\nMRN = '('", r"patterns\.MRN is not a regular expression"),
        ("[patterns]\nMRN = 'a*'", "matches an empty text"),
        ("[patterns]\nMRN = 7", "in single quotes"),
        ("[patterns]\nMRN2 = 'a'", "only the letters"),
        ('[patterns]\nMRN = "\\d+"', "line 2.*single quotes"),
        ('[patterns]\nMRN = "\\bH1"', "backspace"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(load, text, message):
    with pytest.raises(SiteMaskingError, match=rf"masking\.toml: .*{message}"):
        load(text)


def test_an_unreadable_file_is_refused(load, tmp_path):
    with pytest.raises(SiteMaskingError, match="Cannot read"):
        load_site_masking(tmp_path / "absent.toml")
    with pytest.raises(SiteMaskingError, match="Save it as UTF-8"):
        load(FILE, "utf-16")
