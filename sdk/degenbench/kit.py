"""Everything that a kit or an oracle needs from the SDK. Ours use nothing else."""

from degenbench._base.folders import StrPath, require_free, socket_address
from degenbench._base.messages import some, table, tidy
from degenbench._base.new_folder import new_folder
from degenbench._base.scratch import scratch_folder
from degenbench._base.staging import staging_area
from degenbench._base.stored import Document, Value, edit_json, first_complaint, write_json
from degenbench._base.tcp import listen, serve_tcp, url_of
from degenbench._base.templates import fill_template
from degenbench._base.text import decode_text
from degenbench._cli.output import Output
from degenbench._cli.progress import progress_bar
from degenbench._cli.text import verdict_text
from degenbench._generating.worked import (
    Puzzle,
    WorkedQuestions,
    fenced,
    hex_dump,
    worked_questions,
)
from degenbench._model.findings import Findings, Mismatch
from degenbench._model.kit import (
    Chain,
    Draft,
    Evidence,
    Generated,
    Job,
    Kit,
    LiveWorld,
    Need,
    Oracle,
    Question,
    Site,
    StepDraft,
    Trial,
)
from degenbench._model.own_files import (
    read_file,
    read_model,
    reading_answer,
    refuse_link_to,
    require_readable,
    unreadable_answer,
)
from degenbench._model.stream import Stream
from degenbench._model.submission import Entry, Submission
from degenbench._model.task import Step
from degenbench._model.variant import Choices, Span, Variant
from degenbench._model.verdict import Outcome, Result
from degenbench._results.regrading.pairing import stored_runs
from degenbench._running.http import HttpRequest, HttpResponse, Served, read_http_log, serve_http
from degenbench._running.log import Log
from degenbench._sandbox import sandboxed
from degenbench._sandbox.lasting import Room, open_room
from degenbench._sandbox.program import SYSTEM_PATH
from degenbench._sandbox.python import package_folders, system_python
from degenbench._sandbox.settings import Launch

__all__ = [
    "SYSTEM_PATH",
    "Chain",
    "Choices",
    "Document",
    "Draft",
    "Entry",
    "Evidence",
    "Findings",
    "Generated",
    "HttpRequest",
    "HttpResponse",
    "Job",
    "Kit",
    "Launch",
    "LiveWorld",
    "Log",
    "Mismatch",
    "Need",
    "Oracle",
    "Outcome",
    "Output",
    "Puzzle",
    "Question",
    "Result",
    "Room",
    "Served",
    "Site",
    "Span",
    "Step",
    "StepDraft",
    "StrPath",
    "Stream",
    "Submission",
    "Trial",
    "Value",
    "Variant",
    "WorkedQuestions",
    "decode_text",
    "edit_json",
    "fenced",
    "fill_template",
    "first_complaint",
    "hex_dump",
    "listen",
    "new_folder",
    "open_room",
    "package_folders",
    "progress_bar",
    "read_file",
    "read_http_log",
    "read_model",
    "reading_answer",
    "refuse_link_to",
    "require_free",
    "require_readable",
    "sandboxed",
    "scratch_folder",
    "serve_http",
    "serve_tcp",
    "socket_address",
    "some",
    "staging_area",
    "stored_runs",
    "system_python",
    "table",
    "tidy",
    "unreadable_answer",
    "url_of",
    "verdict_text",
    "worked_questions",
    "write_json",
]
