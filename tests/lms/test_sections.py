import pytest

from autograder.lms.roster import read_roster


@pytest.mark.parametrize("heading", ["Section", "section ", "Lab Section", "Section Name"])
def test_a_student_who_is_listed_in_two_sections_has_both(tmp_path, heading):
    path = tmp_path / "roster.csv"
    path.write_text(f"id,name,{heading}\n1,Ada,Tue\n2,Bo,Mon\n1,Ada,Mon\n3,Cy,\n")
    assert [each.section for each in read_roster(path).distinct] == ["Mon; Tue", "Mon", ""]
