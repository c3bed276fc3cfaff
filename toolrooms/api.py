"""Every public name. Import them from `toolrooms`, which loads each on first use."""

from toolrooms.agents.backtests.comparison import compare_backtests
from toolrooms.agents.backtests.environment import Environment
from toolrooms.agents.backtests.from_python import backtest
from toolrooms.agents.backtests.items import BacktestItem
from toolrooms.agents.backtests.rollout import Rollout
from toolrooms.agents.backtests.scoring import score_backtest
from toolrooms.agents.backtests.submission import export_backtest
from toolrooms.corpus import Corpus, CorpusMatches
from toolrooms.engine.corpus.documents import Document
from toolrooms.engine.corpus.following.follow_file import Followed
from toolrooms.engine.corpus.following.updating import Updated
from toolrooms.engine.corpus.inputs.pipeline import Added
from toolrooms.engine.corpus.search.mentions import Mentions
from toolrooms.engine.corpus.search.results import Match
from toolrooms.engine.corpus.summary import CorpusSummary
from toolrooms.engine.data_sources.observations import Series, SeriesSource
from toolrooms.engine.data_sources.venue import Venue
from toolrooms.engine.failures import (
    BadKey,
    Blocked,
    Denied,
    Failure,
    Forbidden,
    NotFound,
    NotHere,
    Outage,
    OutOfCredit,
    RateLimited,
    Rejected,
    ScriptFailed,
    SetupError,
    Skipped,
    SourceFailure,
    SpendCap,
    Throttled,
    TimedOut,
    TimeLocked,
    TooLarge,
    Unconfigured,
    UnknownCommand,
    Unreachable,
    Unreadable,
    Usage,
)
from toolrooms.engine.research.brief import Brief
from toolrooms.engine.research.citations import check_line
from toolrooms.engine.research.dossier import Dossier, replay_evidence
from toolrooms.engine.research.evidence import Evidence, Source, capture_evidence, validate_evidence
from toolrooms.engine.research.pipeline import research
from toolrooms.engine.research.specs import is_date_strict
from toolrooms.engine.search_providers.provider import Api, Hit, Provider, Query, hit
from toolrooms.engine.settings import Settings, load_settings
from toolrooms.engine.tools import Tools
from toolrooms.engine.upstream.declared import KnownAnswer
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.client import Http, bearer
from toolrooms.server import Server
from toolrooms.world.call import Call
from toolrooms.world.rooms.search.corpus_world import corpus_world
from toolrooms.world.rooms.search.kits import search_room, search_tool_commands
from toolrooms.world.spec import RoomSpec, WorldSpec
from toolrooms.world.verb import Args, Bound, Number, Text, Verb, Word, verb
from toolrooms.world.view import Chart, Line, Result, Said
from toolrooms.world_files import CheckReport, check_world, init_world, save_edits

__all__ = [
    "Added",
    "Api",
    "Args",
    "BacktestItem",
    "BadKey",
    "Blocked",
    "Bound",
    "Brief",
    "Call",
    "Chart",
    "CheckReport",
    "Corpus",
    "CorpusMatches",
    "CorpusSummary",
    "Denied",
    "Document",
    "Dossier",
    "Environment",
    "Evidence",
    "Failure",
    "Followed",
    "Forbidden",
    "Hit",
    "Http",
    "KnownAnswer",
    "Line",
    "Match",
    "Mentions",
    "NotFound",
    "NotHere",
    "Number",
    "OutOfCredit",
    "Outage",
    "Provider",
    "Query",
    "RateLimited",
    "Rejected",
    "Result",
    "Rollout",
    "RoomSpec",
    "Said",
    "ScriptFailed",
    "Series",
    "SeriesSource",
    "Server",
    "Service",
    "Settings",
    "SetupError",
    "Skipped",
    "Source",
    "SourceFailure",
    "SpendCap",
    "Text",
    "Throttled",
    "TimeLocked",
    "TimedOut",
    "TooLarge",
    "Tools",
    "Unconfigured",
    "UnknownCommand",
    "Unreachable",
    "Unreadable",
    "Updated",
    "Usage",
    "Venue",
    "Verb",
    "Word",
    "WorldSpec",
    "backtest",
    "bearer",
    "capture_evidence",
    "check_line",
    "check_world",
    "compare_backtests",
    "corpus_world",
    "export_backtest",
    "hit",
    "init_world",
    "is_date_strict",
    "load_settings",
    "replay_evidence",
    "research",
    "save_edits",
    "score_backtest",
    "search_room",
    "search_tool_commands",
    "validate_evidence",
    "verb",
]
