"""What GPU programming frameworks cost against hand-written CUDA, on radar problems."""

__version__ = "0.1.0"
