"""`cfbis.input = "auto"` does not switch back and forth near its threshold."""


def test_a_project_that_reads_ratings_keeps_to_them_while_they_support_half(project):
    project.fill(users=300)
    project.api(cfbis__input="ratings").run(only="neighbors")
    project.api().run(only="neighbors", force=True)
    assert not project.api().predict_one("1", "1").source[0].endswith("_from_listens")
