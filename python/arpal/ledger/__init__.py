"""The record of what people said about rows. It holds no model.

Every change is an `Event`, and replaying the events rebuilds the ledger exactly: that is all a
project file needs to keep. No call costs time or memory in proportion to the pool.
"""

from arpal.ledger.events import Answer, Event
from arpal.ledger.ledger import Ledger

__all__ = ["Answer", "Event", "Ledger"]
