"""What both methods learn from scans: scaling, locating, evidence and trust."""
