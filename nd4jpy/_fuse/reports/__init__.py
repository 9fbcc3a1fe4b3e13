"""How an explanation is shown: `reasons` words what the recorder counted, and `text` and `page` lay it out."""
