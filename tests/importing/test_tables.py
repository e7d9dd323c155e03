"""Tables as people save or type them."""

import gzip
from datetime import datetime

import pytest

from recsys.importing import import_files, read_pairs
from tests.importing.files import parquet, tarred, workbook, zipped

CLEAN = "user_id,artist_id,rating\n007,Björk,3.5\n7,b,0\n"
RATINGS = [("007", "Björk", 3.5, None), ("7", "b", 0.0, None)]
RECORDS = '{"user":"007","item":"Björk","rating":3.5}', '{"rating":0,"user":7,"item":"b"}'
SHEET = [["Ratings"], [], ["User", "Artist ID", "Stars"], [7, "Björk", 3.5], [], [7, "b", 0]]
FORMS = {
    "semicolons and decimal commas": "user_id;artist_id;rating\n007;Björk;3,5\n7;b;0\n",
    "pipes without a header": "007|Björk|3.5\n7|b|0",
    "double colons": "007::Björk::3.5\n7::b::0\n",
    "aligned with spaces": "007  Björk 3.5 \n  7  b     0\n",
    "utf-16 with tabs": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "bom and mixed line ends": "\ufeffuser_id,artist_id,rating\r007,Björk,3.5\r\n7,b,0\n",
    "title and blank rows": "Our ratings, 2021\n\n" + CLEAN.replace("\n7", "\n\n,,\n  \n7"),
    "other headings": 'Rating,note, movieId ,USER ID,\n3.5,"a,\nb", Björk ,"007",\n0,,b,7,\n',
    "files joined end to end": CLEAN.replace("\n7", "\nuser_id,artist_id,rating\n7"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped({"ratings.csv": CLEAN, "__MACOSX/._ratings.csv": "\0"}),
    "xlsx": workbook([("A4", "000")], Notes=[["Read me first"]], Sheet=SHEET),
    "parquet": parquet(userId=["007", "7"], item_id=["Björk", "b"], rating=[3.5, 0]),
    "json": "[" + ",\n".join(RECORDS) + "]",
    "json in a wrapper": '{"count": 2, "rows": [' + ",".join(RECORDS) + "]}",
    "json lines": "\n\n".join(RECORDS),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_rows(importer, form):
    assert importer.load("ratings", FORMS[form]).read == 2
    assert importer.rows("ratings") == RATINGS


def test_hetrec_files_keep_bare_quotes_and_both_directions(importer):
    importer.load("artists", 'id\tname\turl\n1\t"Odd Al" Smith\tx\n2\t"Heroes\ty\n3\t12"\tz\n')
    importer.load("listens", "userID\tartistID\tweight\n2\t1\t13883\n")
    importer.load("trust", "userID\tfriendID\n2\t3\n3\t2\n")
    assert importer.rows("artists") == [("1", '"Odd Al" Smith'), ("2", '"Heroes'), ("3", '12"')]
    assert importer.rows("listens") == [("2", "1", 13883, None)]
    assert importer.rows("trust_edges") == [("2", "3"), ("3", "2")]
    assert importer.rows("users") == [("2", None), ("3", None)]


def test_two_stray_quotes_do_not_swallow_the_rows_between(importer):
    importer.load("artists", 'id\tname\n1\t"Heroes\n2\tb\n3\t12"\n')
    assert importer.rows("artists") == [("1", '"Heroes'), ("2", "b"), ("3", '12"')]


def test_movielens_files(importer):
    importer.load(
        "ratings",
        "1\t10\t3\t881250949\n",
        "2::10::5::978300760\n",
        "userId,movieId,rating,timestamp\n3,10,0.5,964982703\n",
    )
    importer.load("artists", "10|Café, Le (1995)|01-Jan-1995||u|0\n", "11::Part 2: More::Drama\n")
    assert importer.named("ratings", "rating, rated_at") == [
        ("1", "Café, Le (1995)", 3, datetime(1997, 12, 4, 15, 55, 49)),
        ("2", "Café, Le (1995)", 5, datetime(2000, 12, 31, 22, 12, 40)),
        ("3", "Café, Le (1995)", 0.5, datetime(2000, 7, 30, 18, 45, 3)),
    ]
    assert importer.rows("artists")[1] == ("11", "Part 2: More")


def test_librec_trust_is_directed_and_never_distrust(importer):
    summary = importer.load("trust", "1 2 1\n1 2 1\n2 3 -1\n3 1 0\n4 4 1\n")
    assert importer.rows("trust_edges") == [("1", "2")]
    assert (summary.read, summary.added, summary.merged) == (5, 1, 1)
    assert sorted(summary.left_out.values()) == [1, 2]


def test_usual_spellings_of_a_time(importer):
    spellings = [
        *("2021-03-25T14:30:00Z", "2021-03-25 16:30:00+02:00", "2021/03/25 14:30"),
        *("25.03.2021 14:30", "25 Mar 2021 14:30", "March 25, 2021 2:30 PM", "3/25/21 14:30"),
        *("1616682600", "1616682600000", "1616682600000000", "20210325143000", "44280.604166667"),
    ]
    lines = [f"{user};a;1;{text}" for user, text in enumerate(spellings)]
    importer.load("ratings", "\n".join(["user;item;rating;date", *lines]))
    assert importer.rows("ratings", "rated_at") == [(datetime(2021, 3, 25, 14, 30),)] * len(lines)


def test_a_doubtful_date_is_settled_by_its_column_or_an_option(importer):
    text = "user,item,rating,date\n1,a,1,03/04/2021\n"
    message = importer.refusal("ratings", text, skip_bad_rows=True)
    assert "line 2" in message
    assert "--date-order" in message
    importer.load("ratings", text, date_order="mdy")
    importer.load("ratings", text.replace("1,a", "2,a") + "3,a,1,25/04/2021\n")
    assert importer.rows("ratings", "user_id, month(rated_at)") == [("1", 3), ("2", 4), ("3", 4)]


def test_a_doubtful_number_is_settled_by_its_column_or_an_option(importer):
    ratings, listens = "user;item;rating\n", "user;item;plays\n"
    assert "--decimal" in importer.refusal("ratings", ratings + "1;a;1,234\n")
    assert "--decimal" in importer.refusal("listens", listens + "1;a;1.234\n")
    importer.load("ratings", ratings + "1;a;1,234\n2;a;3,5\n", ratings + "3;a;1.234\n")
    importer.load("listens", listens + "1;a;1,234\n2;a;12 345\n3;a;1,234,567\n4;a;12.0\n")
    importer.load("listens", listens + "5;a;1.234\n", decimal="comma")
    assert importer.rows("ratings", "rating") == [(1.234,), (1.234,), (3.5,)]
    assert [row[2] for row in importer.rows("listens")] == [1234, 12345, 1234567, 12, 1234]


def test_columns_map_by_heading_or_position(importer):
    importer.load("trust", "von,nach\n1,2\n", columns={"user_id": "nach", "friend_id": "Von"})
    importer.load("ratings", "a,5,u\n", columns={"user_id": 3, "artist_id": 1, "rating": "2"})
    importer.load("listens", "artist_id,plays\na,4\n", user="x'; --")
    assert importer.rows("trust_edges") == [("2", "1")]
    assert importer.rows("ratings") == [("u", "a", 5, None)]
    assert importer.rows("listens") == [("x'; --", "a", 4, None)]


@pytest.mark.parametrize(
    ("table", "content", "remedy"),
    [
        ("trust", "von,nach\n1,2\n", "--column user_id=NAME"),
        ("trust", "user,friend,polarity\n1,2,-1\n", "--column weight=3"),
        ("trust", "1,2\nuser,friend\n3,4\n", "rows of data above the header"),
        ("listens", "user,item,n_heard,date\n1,2,30,2021-01-01\n", "--column play_count="),
        ("listens", "user,item,count,weight\n1,2,3,4\n", "could each be play_count"),
        ("listens", "1,2,1616682600\n", "as `plays`"),
        ("plays", "user,item,plays,date\n1,2,30,2021-01-01\n", "as `listens`"),
        ("ratings", "1,2,3,5\n", "is not a time"),
        ("artists", "1 Low\n2 Can\n", "--delimiter"),
        ("ratings", workbook(a=SHEET, b=SHEET), "--sheet"),
        ("artists", "artist_key,name\nk,Low\n", "--column artist_id=NAME"),
        ("trust", "user,friend\n7.0,8.0\n", "not the id 7"),
        ("ratings", "user,item,rating,date\nu,a,1,2021\n", "is not a time"),
    ],
    ids=range(13),
)
def test_what_could_be_misread_is_refused(importer, table, content, remedy):
    assert remedy in importer.refusal(table, content)


def test_pairs_keep_their_order_and_repeats(importer):
    for content in "9\t007\t3\t5\n1\tb\t4\t6\n9\t007\t1\t7\n", "item,user\n007,9\nb,1\n007,9\n":
        pairs = read_pairs(importer.write(content))
        assert pairs.to_pydict() == {"user_id": ["9", "1", "9"], "artist_id": ["007", "b", "007"]}


def test_a_file_name_is_not_a_pattern(importer):
    importer.write(parquet(user_id=["wrong"]), "a1.parquet")
    import_files(importer.config, "users", importer.write(parquet(id=["ok"]), "a[1].parquet"))
    assert importer.rows("users") == [("ok", None)]


def test_the_real_files_load_with_no_flags(importer, real_data):
    lastfm, movielens = real_data / "hetrec2011-lastfm-2k", real_data / "ml-100k"

    def added(table, path):
        return import_files(importer.config, table, path).added

    assert added("artists", movielens / "u.item") == 1682
    assert ("543", "Misérables, Les (1995)") in importer.rows("artists")
    assert import_files(importer.config, "artists", lastfm / "artists.dat").loaded == 17632
    assert ("1686", '"Weird Al" Yankovic') in importer.rows("artists")
    assert added("listens", lastfm / "user_artists.dat") == 92834
    assert added("trust", lastfm / "user_friends.dat") == 25434
    assert added("ratings", movielens / "u.data") == 100_000


def test_a_pandas_index_is_no_user(importer):
    importer.load("listens", ",0,1,2\n0,8,70,3.0\n1,9,71,5.0\n")
    importer.load("listens", ",who,what,n\n0,7,72,1\n", header=True)
    importer.load("listens", ",Unnamed: 0,0,1,2\n0,0,6,73,2\n")
    assert "--header" in importer.refusal("listens", "0,1,2\n8,70,3\n")
    assert [row[:3] for row in importer.rows("listens")] == [
        ("6", "73", 2),
        ("7", "72", 1),
        ("8", "70", 3),
        ("9", "71", 5),
    ]


def test_quotes_may_be_escaped_by_a_backslash(importer):
    importer.load("artists", '"id";"name"\n"1";"The \\"Moths\\""\n', '"id";"name"\n"2";"/\\"\n')
    assert importer.rows("artists") == [("1", 'The "Moths"'), ("2", "/\\")]


def test_research_sets(importer):
    books = '"User-ID";"ISBN";"Book-Rating"\n"3";"01X";"9"\n'
    importer.load("ratings", "1 5 2.5\t40\n2 5 4\t41\n", books, tarred({"r.csv": "4,5,1\n"}))
    importer.load("artists", "item_id:token\tmovie_title:token_seq\n5\tA Slow Week\n")
    assert importer.rows("ratings", "user_id, rating") == [("1", 2.5), ("2", 4), ("3", 9), ("4", 1)]
    assert importer.rows("artists") == [("01X", None), ("5", "A Slow Week")]
    assert "adjacency list" in importer.refusal("listens", "0 4 5 6 7 8\n1 5 9\n2 4 6 9\n")


def test_a_rating_far_off_the_scale_is_a_bad_row(importer):
    ratings = "".join(f"u,{n},{1 + n % 5}\n" for n in range(10))
    assert 'line 11: rating "44" is off the scale' in importer.refusal(
        "ratings", ratings + "u,x,44"
    )
    assert "2 bad rows" in importer.refusal("ratings", ratings + "u,x,44\nu,y,99")
    assert importer.load("ratings", ratings + "u,x,44", rating_scale=(1, 50)).loaded == 11
    assert importer.load("ratings", ratings + "u,x,6\nu,y,13\nu,z,44").loaded == 13


def test_day_numbers_count_from_the_workbooks_own_epoch(importer):
    rows = [["user", "item", "rating", "date"], ["u", "a", 1, 42818.5]]
    importer.load("ratings", workbook(epoch=datetime(1904, 1, 1), Sheet=rows))
    assert importer.rows("ratings", "rated_at") == [(datetime(2021, 3, 25, 12),)]
