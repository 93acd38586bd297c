"""Programs that have nothing to do with SAR, and aspects that serve all three."""

from .black_scholes import BlackScholes
from .matrix_product import MatrixProduct
from .n_body import NBody

PROGRAMS = [MatrixProduct, NBody, BlackScholes]
