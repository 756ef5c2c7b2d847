from stepscope.exchange.training_data.train_test_split import side_of, site_of, unit_of


def test_the_seeds_of_an_episode_are_one_task():
    def seeded(family, seed):
        return {"id": f"{family}-{seed}", "site": "/pages/html", "url": f"/wob/{family}.html", "episode": {}}

    for split in ("task", "site"):
        assert unit_of(seeded("tabs", 1), split) == unit_of(seeded("tabs", 2), split)
        assert unit_of(seeded("tabs", 1), split) != unit_of(seeded("tabs-2", 1), split)


def test_a_site_is_named_without_what_changes_between_runs():
    assert site_of({"url": "http://www.shop.example:8123/a"}) == "shop.example"
    served = {"site": "/somewhere/sites", "url": "/rail/index.html?to=Eelbrook"}
    assert (site_of(served), site_of({**served, "group": "rail"})) == ("sites", "sites/rail")


def test_the_share_is_about_right_and_a_larger_one_only_adds_to_the_test_side():
    def tested(share):
        return {n for n in range(1000) if side_of(f"task-{n}", share) == "test"}

    assert 160 < len(tested(0.2)) < 240 and tested(0.2) < tested(0.3)
    assert (len(tested(0)), len(tested(1))) == (0, 1000)
