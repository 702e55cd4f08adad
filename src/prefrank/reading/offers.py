"""Trying the readings that a table's cells allow, to take a clear one or to offer the best few."""

from dataclasses import replace
from typing import NamedTuple

from prefrank.core.messages import PrefrankError, held_back
from prefrank.core.spelling import on_command_line, option, spelled
from prefrank.evidence import Comparisons
from prefrank.reading.builders import built
from prefrank.reading.cells.rows import Rows
from prefrank.reading.schema.candidates import Candidate, candidates
from prefrank.reading.schema.candidates.points import CLEAR_LEAD
from prefrank.reading.schema.forms import FORMS, MisreadError, Request, option_for
from prefrank.reading.schema.recognise import fixed_columns, recognise
from prefrank.reading.schema.results import given_outcomes
from prefrank.reading.schema.sample import Sample

# These keep a stop quick, and short enough to read.
_MAX_TRIALS = 40
_MAX_SUBJECTS = 4
_MAX_DIRECTIONS = 4
_POINTS_OUT_OF_THE_RUNNING = 2.0
_MAX_SHARE_OF_BAD_ROWS = 0.1


class _Offer(NamedTuple):
    candidate: Candidate
    request: Request
    words: str
    gist: object
    """Equal for two offers that differ only in what their lists are called."""


def clear_reading(sample: Sample, request: Request, doubt: MisreadError) -> Request:
    """Return the options of the one reading that stands out, or stop with those that worked on the sample."""
    offers = _offers(sample, request)
    if offers and offers[0].candidate.is_directed:
        best, *others = (offer.candidate.points for offer in offers)
        if all(best - other >= CLEAR_LEAD for other in others):
            return offers[0].request
    raise _stop(offers, sample, request, doubt) from None


def stop_with_offers(sample: Sample, request: Request, doubt: MisreadError) -> PrefrankError:
    """Return the error for a reading that its rows proved wrong."""
    return _stop(_offers(sample, request), sample, request, doubt)


def _stop(offers: list[_Offer], sample: Sample, request: Request, doubt: MisreadError) -> PrefrankError:
    if not offers:
        return PrefrankError(str(doubt))
    lines = [f"  {_spelled(offer.candidate, sample, request)}\n      {offer.words}" for offer in offers]
    choose = (
        "Add the options of the reading that is right:"
        if offers[1:]
        else "If this reading is right, add its options:"
    )
    return PrefrankError("\n".join([f"{doubt.fault} {choose}", *lines]))


def _offers(sample: Sample, request: Request) -> list[_Offer]:
    if request.shape != "long" or request.forms != FORMS or not sample.length:
        return []
    head = Sample(sample.head, 2 * sample.length)
    subjects: dict[object, list[_Offer]] = {}
    for candidate in candidates(sample, fixed_columns(sample, request), request)[:_MAX_TRIALS]:
        best = next((own[0].candidate.points for own in subjects.values()), candidate.points)
        if best - candidate.points > _POINTS_OUT_OF_THE_RUNNING:
            break
        own = subjects.get(candidate.subject, [])
        if len(own) < _MAX_DIRECTIONS and (own or len(subjects) < _MAX_SUBJECTS):
            offer = _tried(head, request, candidate, sample.is_whole_table)
            if offer and all(offer.gist != other.gist for other in own):
                subjects[candidate.subject] = [*own, offer]
    return [offer for own in subjects.values() for offer in own]


def _tried(head: Sample, request: Request, candidate: Candidate, is_all: bool) -> _Offer | None:
    """Build the sample's evidence, and put a line of it into words."""
    given = {role: [head.table.shown(at) for at in found] for role, found in candidate.roles.items()}
    request = replace(
        request,
        given=request.given | given,
        shape=candidate.shape,
        outcomes=given_outcomes(candidate.outcomes) or request.outcomes,
        covariates=[*request.covariates, *candidate.covariates],
    )
    try:
        with held_back():
            rows = Rows([recognise(head, request)], replace(request, skip_bad_rows=True, at=None))
            evidence = built(rows)
    except PrefrankError:
        return None
    is_anonymous = isinstance(evidence, Comparisons) and evidence.users is None
    if request.family == "personal" and is_anonymous:
        return None
    if rows.faulty().mean() > _MAX_SHARE_OF_BAD_ROWS or not rows.example:
        return None
    count = repr(evidence).strip("<>")
    meaning = {role: found for role, found in candidate.roles.items() if role not in ("user", "list")}
    words = f"{rows.example} {'The file holds' if is_all else 'Its first rows hold'} {count}."
    return _Offer(candidate, request, words, (count, meaning, candidate.shape, candidate.outcomes))


def _spelled(candidate: Candidate, sample: Sample, request: Request) -> str:
    """On the command line, a role that is given again would get its column twice."""
    known = request.given if on_command_line.get() else {}
    roles = {role: found for role, found in candidate.roles.items() if role not in known}
    parts = [option(candidate.shape, True)] * (candidate.shape != "long")
    parts += [option_for(sample.table, **roles)] if roles else []
    if candidate.outcomes:
        parts.append(option("outcomes", ",".join(f"{word}={x}" for word, x in candidate.outcomes.items())))
    if names := list(candidate.covariates):
        parts.append(
            spelled(" ".join(option("covariate", name) for name in names), option("covariates", names))
        )
    return spelled(" ", ", ").join(parts)
