"""Answers the engine's questions about users' Python code. README.md has the messages."""

import json
from typing import Any

from .annotation import annotate
from .failures import describe
from .parts import Reply, find_part
from .user_code import code_for, import_file


def _reply_to(request: dict[str, Any]) -> Reply:
    match request["ask"]:
        case "import":
            import_file(request["file"])
            return Reply({})
        case "code":
            code = code_for(request["file"])
            return Reply(code and ("objects" if code.model is None else "live"))
        case "annotate":
            return Reply(annotate(code_for(request["file"]), request))
    from .traces import trace

    return trace(find_part(request["part"]), request)


def answer(request: bytes) -> tuple[bytes, bytes]:
    try:
        reply = _reply_to(json.loads(request))
    except (Exception, SystemExit) as error:
        reply = Reply({"failure": describe(error)})
    return json.dumps(reply.facts).encode(), reply.graph
