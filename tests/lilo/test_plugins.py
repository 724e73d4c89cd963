import pytest

import lilo


def test_a_kind_of_skill_is_named_by_its_module_in_the_working_folder(examples, monkeypatch):
    monkeypatch.chdir(examples)
    assert lilo.plan("tidy-desk.yaml", skills=["own_skill:STRAIGHTEN"])[0] == "straighten black_book_1"
    with pytest.raises(lilo.InputError, match="Unknown predicate 'straight'"):
        lilo.plan("tidy-desk.yaml")


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        (["own_skill.py"], "Write module:object"),
        (["own_skill.py:STRAIGHTEN"], "without the file's `.py`"),
        (["lilo.tasks.catalog:Category"], "is a class that needs arguments"),
        (["own_skil:STRAIGHTEN"], "Cannot import the module 'own_skil'"),
        (["own_skill:STRAIGHTN"], "Unknown object in own_skill 'STRAIGHTN'. Nearest valid names: STRAIGHTEN"),
        (["own_skill:Straighten"], "is a class. Name an instance"),
        (["own_skill:askew"], "is not a kind of skill"),
        ([lilo.SkillKind("wave", "waved")], "give it `achieved`"),
        (["own_skill:STRAIGHTEN"] * 2, "needs a new name"),
    ],
)
def test_a_mistake_in_naming_a_kind_of_skill_is_explained(examples, monkeypatch, kinds, message):
    monkeypatch.chdir(examples)
    with pytest.raises(lilo.InputError, match=message):
        lilo.plan("tidy-desk.yaml", skills=kinds)
