"""Says why an artist is, or is not, in a user's list or on one of their shelves."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from recsys.config import Config
from recsys.data.exclusions import Exclusions
from recsys.data.feedback import DISLIKE, of_kind
from recsys.data.sparse import Matrix, from_pairs, union
from recsys.errors import RecsysError
from recsys.experiments.outside_list import OutsideList
from recsys.models.tags import Tags
from recsys.pipeline.stages.recommendations import RecommendationsStage
from recsys.queries import lookups
from recsys.queries.explanations import Explanation, Part, reasons_in_words
from recsys.queries.live_models import live_model
from recsys.queries.lookups import Listing
from recsys.queries.merged_artists import live_positions
from recsys.releases.reference_tables import reading_catalogue
from recsys.serving.adjustments import adjusted
from recsys.serving.home_page import HomePageModel
from recsys.serving.score_parts import Reason, explain_score
from recsys.serving.shelves import FittedShelf
from recsys.serving.steps import start_pages
from recsys.warehouse.database import scalar
from recsys.warehouse.experiment_log import PLACEMENTS

QUALITIES = {"new": "new", "trending": "rising"}
"""What an artist must be for a shelf of that kind."""


def explain(config: Config, user_id: str, artist: str, shelf: str | None = None) -> Explanation:
    question = _Question(config, user_id, artist)
    if shelf is None:
        return question.about_list()
    lookups.check_shelf(config, shelf)
    return question.about_shelf(shelf)


class _Question:
    """One user and one artist, with the live release's models."""

    def __init__(self, config: Config, user_id: str, artist: str) -> None:
        self.config, self.user_id = config, user_id
        with reading_catalogue(config) as db:
            self.artist_id = lookups.find_artist(db, artist)
        self.name = self._name_of(self.artist_id)
        kept = live_model(config, RecommendationsStage())
        self.model: HomePageModel = kept.model
        self.ids = kept.ids
        batch = next((batch for _, batch in kept.batches_of([user_id])), None)
        self.column = int(live_positions(config, [self.artist_id], self.ids.artists)[0])
        if batch is None or self.column < 0:
            unknown = f"user {user_id!r}" if batch is None else f"artist {artist!r}"
            raise RecsysError(
                f"The live lists were computed without {unknown}. Check the id, or run the job."
            )
        self.arm = next((arm for arm, _ in kept.model.arms_of(batch)), None)
        if self.arm and (not self.arm.interleaves or self._placed_by() == self.arm.variant):
            self.model = self.arm.model(kept.model)
        self.pages = pages = start_pages(self.model, batch)
        self.person, self.blocks, self.excluded = pages.histories, pages.blocked, pages.excluded

    def about_list(self) -> Explanation:
        rows, place = self._rows(None), f"in the list of user {self.user_id}"
        listed = rows.get(self.artist_id)
        if listed and listed.source == "promoted":
            return self._promoted(place, listed)
        source = listed.source if listed else self.model.lists.names[0]
        parts = self._parts(source, self.excluded, listed)
        if listed:
            return self._present(place, listed, self._reasons(parts) or "to fill the list", parts)
        return self._absent(place, self._obstacle() or self._outranked(parts, rows), source, parts)

    def about_shelf(self, name: str) -> Explanation:
        shelves = self.model.shelves.shelves if self.model.shelves else ()
        if name not in [each.name for each in shelves]:
            place = f"on the shelf {name!r} of user {self.user_id}"
            return self._absent(place, ", whose variant has no such shelf.", "", [])
        number = [each.name for each in shelves].index(name)
        shelf, rows = shelves[number], self._rows(name)
        place, listed = f"on the shelf {name!r} of user {self.user_id}", rows.get(self.artist_id)
        if listed and listed.source == "promoted":
            return self._promoted(place, listed)
        if not listed and not self._obstacle() and self._shown_lately(shelf):
            days = shelf.settings.repeat_after_days
            return self._absent(place, f", as it was shown there within {days} days.", "", [])
        if shelf.settings.kind in ("because", "rediscover"):
            return self._about_own_source(shelf, place, rows)
        earlier = {artist: each for each in shelves[:number] for artist in self._rows(each.name)}
        pool = next((pool for pool in shelf.pools if pool[self.column]), None)
        excluded, main_list = self.excluded, self._rows(None)
        if pool is not None and self.artist_id not in main_list:
            others = [*earlier, *rows.keys() & main_list.keys()]
            excluded = excluded.also(self._pairs(others)).within(pool)
        quality = self._quality(shelf)
        if listed and listed.source == "catalogue":
            parts = [Part("catalogue", "none", None, None, None, listed.score, listed.score)]
            return self._present(place, listed, f"because it is {quality}", parts)
        source = listed.source if listed else self.model.lists.names[0]
        parts = self._parts(source, excluded, listed)
        if listed:
            why = self._reasons(parts) or "to fill the shelf"
            return self._present(
                place, listed, f"as it is {quality}, and {why}" if quality else why, parts
            )
        why = self._obstacle() or (f", as it is not {quality}." if pool is None else "")
        if not why and self.artist_id in earlier:
            why = f", as it is already on the shelf {earlier[self.artist_id].name!r}."
        return self._absent(place, why or self._outranked(parts, rows), source, parts)

    def _about_own_source(
        self, shelf: FittedShelf, place: str, rows: Mapping[str, Listing]
    ) -> Explanation:
        """No model of the user's list fills such a shelf, so a row has a single reason."""
        listed, days = rows.get(self.artist_id), shelf.settings.days
        because = shelf.settings.kind == "because"
        source = "similar" if because else "rediscover"
        seed_id = next((row.seed_id for row in rows.values()), None) or self.artist_id
        seed = self._name_of(seed_id)
        if listed:
            parts = [Part(source, "artist", seed_id, seed, None, listed.score, listed.score)]
            idle = f"it, and have not played it for {days} days or more"
            why = f"because they like {f'{seed}, and it is similar' if because else idle}"
            return self._present(place, listed, why, parts)
        holds = f"their best liked artists that they have not played for {days} days"
        if because:
            holds = f"the artists most like {seed}" if rows else "nothing"
        why = self._obstacle(may_know=not because) or f", which holds {holds}."
        return self._absent(place, why, source, [])

    def _placed_by(self) -> str | None:
        """The side of an interleaved list that placed the artist."""
        sql = f"SELECT variant FROM {PLACEMENTS} WHERE user_id = ? AND artist_id = ?"
        with reading_catalogue(self.config) as db:
            side: str | None = scalar(db, sql, [self.user_id, self.artist_id])
        return side

    def _reasons(self, parts: Sequence[Part]) -> str:
        outside = self.arm and self.arm.outside_list
        if outside and any(p.signal == outside.name and p.contribution > 0 for p in parts):
            return f"because it is in the list {outside.list_name!r}"
        return reasons_in_words(parts)

    def _promoted(self, place: str, listed: Listing) -> Explanation:
        parts = [Part("promoted", "none", None, None, None, None, listed.score)]
        return self._present(place, listed, "because an editor has promoted it", parts)

    def _shown_lately(self, shelf: FittedShelf) -> bool:
        unwanted = self.model.shelves and self.model.shelves.unwanted(shelf, self.pages)
        return bool(unwanted and not unwanted.permitted(self._pairs([self.artist_id])).nnz)

    def _present(self, place: str, listed: Listing, why: str, parts: list[Part]) -> Explanation:
        summary = f"{self.name} is number {listed.rank} {place}, {why}."
        return Explanation(summary, listed.source, listed.score, parts)

    def _absent(self, place: str, why: str, source: str, parts: list[Part]) -> Explanation:
        score = sum(part.contribution for part in parts)
        return Explanation(f"{self.name} is not {place}{why}", source, score, parts)

    def _obstacle(self, may_know: bool = False) -> str:
        """The end of the sentence, if a rule keeps the artist from the user."""
        own = self.person.listening
        if self.column in of_kind(self.person.matrices, DISLIKE, own.listens.shape).indices:
            return ", who dislikes this artist."
        if not may_know and self.column in union(own.listens, own.ratings).indices:
            return ", who already knows this artist."
        with reading_catalogue(self.config) as db:
            if lookups.is_blocked_for_everyone(db, self.artist_id):
                return f", because it is {lookups.BLOCKED}."
        if not self.blocks.permitted(self._pairs([self.artist_id])).nnz:
            return ", because it is blocked."
        if lookups.is_blocked(self.config, self.user_id, self.artist_id):
            return ", because it has been blocked since the last run."
        return ""

    def _outranked(self, parts: Sequence[Part], rows: Mapping[str, Listing]) -> str:
        """The end of the sentence, if the artist could have been listed."""
        if not (why := self._reasons(parts)):
            if isinstance(lead := self.model.lists.sources[0].model, OutsideList):
                return f", as it is not in the list {lead.list_name!r}."
            return ": nothing links it to their artists or friends."
        score = sum(part.contribution for part in parts)
        lower = rows and score <= min(row.score for row in rows.values())
        one_scale = not (self.arm and self.arm.interleaves)
        others = "score higher" if lower and one_scale else "were chosen before it"
        if lowered := [p.signal for p in parts if p.signal in self.pages.adjustments]:
            others += f" (it is lowered for: {', '.join(lowered)})"
        return f", as others {others}. It comes as close as it does {why}."

    @staticmethod
    def _quality(shelf: FittedShelf) -> str:
        """What the shelf asks of every artist, such as "new and tagged metal"."""
        tagged = f"tagged {' or '.join(shelf.settings.tags)}" if shelf.settings.tags else None
        return " and ".join(filter(None, [QUALITIES.get(shelf.settings.kind), tagged]))

    def _parts(self, source: str, excluded: Exclusions, listed: Listing | None) -> list[Part]:
        lists = self.model.lists
        scorer = lists.sources[lists.names.index(source)]
        parts = self._named(explain_score(scorer.model, self.person, excluded, self.column))
        for name, adjust in self.pages.adjustments.items():
            score = np.array([sum(part.contribution for part in parts)])
            change = adjust(np.arange(1), self._pairs([self.artist_id]))
            if change.any():
                effect = adjusted(score, change, scorer.gives_log_odds) - score
                parts.append(Part(name, "none", None, None, None, None, float(effect[0])))
        rest = listed.score - sum(part.contribution for part in parts) if listed else 0
        if listed and abs(rest) > 1e-5 * max(abs(listed.score), 1):
            # The published score includes what users who have since been erased added to it. On a
            # shelf, it also depends on which other artists were still left to choose from.
            cause = "erased users" if self.ids.users.null_count else "other candidates"
            parts.append(Part(cause, "none", None, None, None, None, rest))
        return sorted(parts, key=lambda part: -part.contribution)

    def _named(self, reasons: Sequence[Reason]) -> list[Part]:
        """The reasons, with ids and names in place of positions."""
        # For each kind of `Reason.through` that has positions, what they stand for.
        ids = {
            "artist": self.ids.artists,
            "friend": self.ids.users,
            "tag": self._tags,
        }
        found = [ids[r.through][r.position].as_py() if r.through in ids else None for r in reasons]

        def ids_of(through: str) -> list[str]:
            return [i for r, i in zip(reasons, found, strict=True) if i and r.through == through]

        with reading_catalogue(self.config) as db:
            aliases = lookups.aliases(db)  # the models may be older than a merge
            found = [
                aliases.get(i or "", i) if r.through == "artist" else i
                for r, i in zip(reasons, found, strict=True)
            ]
            names: dict[str, Mapping[str, str | None]] = {
                "artist": lookups.artist_names(db, ids_of("artist")),
                "friend": lookups.user_names(self.config, ids_of("friend")),
                "tag": {tag: tag for tag in ids_of("tag")},
            }
        return [
            Part(
                reason.signal,
                reason.through,
                its_id,
                names.get(reason.through, {}).get(its_id or ""),
                "declared" if reason.through == "friend" else None,
                reason.amount,
                reason.contribution,
            )
            for reason, its_id in zip(reasons, found, strict=True)
        ]

    @cached_property
    def _tags(self) -> pa.Array:
        tags = self.model.lists.model_of(Tags)
        return pa.array(tags.profiles.names if tags else (), pa.string())

    def _rows(self, shelf: str | None) -> dict[str, Listing]:
        with reading_catalogue(self.config) as db:
            return lookups.listed(db, self.user_id, shelf)

    def _pairs(self, artist_ids: list[str]) -> Matrix:
        columns = live_positions(self.config, artist_ids, self.ids.artists)
        columns = columns[columns >= 0]
        return from_pairs(np.zeros_like(columns), columns, self.excluded.shape)

    def _name_of(self, artist_id: str) -> str:
        with reading_catalogue(self.config) as db:
            return lookups.artist_names(db, [artist_id]).get(artist_id) or f"Artist {artist_id}"
