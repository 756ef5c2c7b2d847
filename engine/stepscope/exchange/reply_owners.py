"""A forked conversation begins with a copy of its parent's replies. This module has each counted once."""

from collections.abc import Callable


class ReplyOwners:
    """This remembers which session each reply counts for: the first that was seen to hold it."""

    def __init__(self) -> None:
        self.stored: Callable[[str], dict[str, str]] = lambda _: {}
        """Gives the owners that the store knows in a conversation, by reply."""
        self._owners: dict[str, dict[str, str]] = {}

    def claim(self, conversation: str, reply_id: str, session: str) -> bool:
        """Say whether the reply counts for this session. `conversation` is the same in all of its forks."""
        if conversation not in self._owners:
            self._owners[conversation] = self.stored(conversation)
        return self._owners[conversation].setdefault(reply_id, session) == session
