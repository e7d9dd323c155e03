"""What the published file shows."""

from tests.project import RESULT_TABLES


def shown(project, user=None):
    """Every artist that any list names, reasons and seeds too; or those in one user's lists."""
    found = set()
    for table in RESULT_TABLES.values():
        columns = [*table.columns_of("artist"), *table.artist_details]
        if columns and (user is None or table.owner == "user_id"):
            owned = f"WHERE user_id = '{user}'" if user else ""
            sql = f"SELECT unnest([{', '.join(columns)}]) FROM {table.name} {owned}"
            found |= column(project, sql)
    return found - {None}


def column(project, sql, parameters=None):
    return {value for (value,) in project.published(sql, parameters)}


def blocked_for(project, group):
    sql = "SELECT artist_id FROM group_blocked_artists WHERE group_name = ?"
    return column(project, sql, [group])


def chart(project):
    return [a for (a,) in project.published("SELECT artist_id FROM popular_artists ORDER BY rank")]
