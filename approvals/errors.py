"""The ledger's refusals, with open-multi-agent's codes."""

from common.errors import Conflict, NotFound, Refusal


class UnknownApproval(NotFound):
    code = "APPROVAL_NOT_FOUND"


class InvalidDecision(Refusal):
    code = "APPROVAL_VALIDATION_ERROR"


class AlreadyDecided(Conflict):
    code = "APPROVAL_CONFLICT"


class StaleDecision(Conflict):
    code = "APPROVAL_STALE_DECISION"


class Altered(Conflict):
    code = "APPROVAL_INTEGRITY_ERROR"
