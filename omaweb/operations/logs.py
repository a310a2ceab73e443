"""Log lines that name the run they are about."""

import logging

from runs.driver.logs import current_run_id


class RunIdFilter(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        vars(record).setdefault("run_id", current_run_id.get())
        return True


class TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        run = f" run={run_id}" if (run_id := getattr(record, "run_id", None)) else ""
        return f"{self.formatTime(record)} {record.levelname} {record.name}{run}: {record.message}"
