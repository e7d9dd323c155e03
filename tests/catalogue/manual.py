"""The queries that docs/home-page.md prints, and values for their parameters."""

import re

from recsys.bundled_files import ROOT
from tests.catalogue.shown import chart

QUERIES = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/home-page.md").read_text("utf-8"), re.S)


def a_child(demo):
    return demo.warehouse("SELECT min(user_id) FROM user_groups WHERE group_name = 'children'")[0][
        0
    ]


def parameters_for_a_child(demo, sql):
    values = {
        "user_id": a_child(demo),
        "artist_id": chart(demo)[0],
        "picks": chart(demo)[:3],
        "groups": ["children"],
        "tag": "rock",
    }
    return {name: values[name] for name in re.findall(r"\$(\w+)", sql)}
