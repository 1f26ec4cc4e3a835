import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from clinical_agent.privacy.sealing import Keyring, KeyringError


@pytest.fixture
def keyring(tmp_path):
    return Keyring(tmp_path / "keys", create=True)


def test_keys_are_private_and_leave_other_files_alone(tmp_path):
    (tmp_path / "signing.key").write_text("other")
    Keyring(tmp_path, create=True)
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}
    assert modes.keys() == {"signing.key", "pseudonym.key", "sealing-1.key"}
    assert modes["pseudonym.key"] == modes["sealing-1.key"] == 0o600


@pytest.mark.parametrize("name", ["pseudonym.key", "sealing-1.key"])
def test_a_missing_key_is_not_replaced_for_a_log_in_use(keyring, tmp_path, name):
    (tmp_path / "keys" / name).unlink()
    with pytest.raises(KeyringError, match=f"{name} is missing"):
        Keyring(tmp_path / "keys", create=False)
    assert not (tmp_path / "keys" / name).exists()


@pytest.mark.parametrize("content", ["", "abcd", "not hex", "é"])
def test_a_damaged_key_is_refused(keyring, tmp_path, content):
    (tmp_path / "keys" / "pseudonym.key").write_text(content)
    with pytest.raises(KeyringError, match="damaged"):
        Keyring(tmp_path / "keys", create=True)


def test_simultaneous_starts_agree_on_the_keys_and_rotations_lose_none(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        keyrings = list(pool.map(lambda _: Keyring(tmp_path / "keys", create=True), range(8)))
        tokens = [each.seal(b"x", context="run") for each in keyrings]
        ids = list(pool.map(Keyring.rotate, keyrings))
    assert len({each.fingerprint for each in keyrings}) == 1
    assert {keyrings[0].unseal(token, context="run") for token in tokens} == {b"x"}
    assert sorted(map(int, ids)) == list(range(2, 10))


def test_a_pseudonym_depends_on_the_key_the_source_and_the_patient(keyring, tmp_path):
    other = Keyring(tmp_path / "other", create=True)
    pseudonyms = {keyring.pseudonym("ab", "c"), keyring.pseudonym("a", "bc"), other.pseudonym("ab", "c")}
    assert [len(each) for each in pseudonyms] == [22, 22, 22]
    assert keyring.fingerprint != other.fingerprint


def test_rotation_reaches_a_running_process_and_keeps_old_runs_and_pseudonyms(keyring, tmp_path):
    old, pseudonym = keyring.seal(b"old", context="run"), keyring.pseudonym("fhir", "1")
    other = Keyring(tmp_path / "keys", create=False)
    key_id = other.rotate()
    new = keyring.seal(b"new", context="run")
    assert new.startswith(f"{key_id}.") and not old.startswith(f"{key_id}.")
    assert [other.unseal(token, context="run") for token in (old, new)] == [b"old", b"new"]
    assert other.pseudonym("fhir", "1") == pseudonym


def test_sealing_compresses_and_never_repeats(keyring):
    first, second = (keyring.seal(b"okonkwo " * 500, context="run") for _ in range(2))
    assert first != second
    assert len(first) < 200


def test_a_token_opens_only_whole_in_its_own_run_with_its_own_keys(keyring, tmp_path):
    token = keyring.seal(b"secret", context="run")
    altered = token[:10] + ("A" if token[10] != "A" else "B") + token[11:]
    for bad in (altered, token[:-8], "", "1.", "1.AAAA", "../1.AAAA", "7" + token[1:]):
        with pytest.raises(KeyringError):
            keyring.unseal(bad, context="run")
    with pytest.raises(KeyringError, match="does not open"):
        keyring.unseal(token, context="another run")
    with pytest.raises(KeyringError, match="does not open"):
        Keyring(tmp_path / "other", create=True).unseal(token, context="run")
