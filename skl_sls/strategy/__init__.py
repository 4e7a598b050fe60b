"""What the selector's ``"auto"`` settings stand for."""
