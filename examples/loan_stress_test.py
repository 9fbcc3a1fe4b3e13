"""Finance: a book of mortgages' expected loss under shocks to rates and prices. Usage: loan_stress_test.py [LOANS]"""

import sys
from dataclasses import dataclass

import numpy as np


@dataclass
class Book:
    balance: np.ndarray
    house_price: np.ndarray
    income: np.ndarray
    rate: np.ndarray
    months_left: np.ndarray

    def payment(self, shock):
        monthly = (self.rate + shock) / 12
        return self.balance * monthly / (1 - (1 + monthly) ** -self.months_left)

    def expected_loss(self, rate_shock, price_fall):
        burden = 12 * self.payment(rate_shock) / self.income
        collateral = self.house_price * (1 - price_fall)
        score = -5.5 + 4 * burden + 2.2 * np.log(self.balance / collateral)
        chance_of_default = 1 / (1 + np.exp(-score))
        return np.sum(chance_of_default * np.maximum(self.balance - 0.85 * collateral, 0))


def main():
    loans = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    rng = np.random.default_rng(1)
    price = rng.lognormal(12.6, 0.4, loans)
    book = Book(
        balance=price * rng.uniform(0.3, 0.95, loans),
        house_price=price,
        income=price / rng.uniform(3, 6, loans),
        rate=rng.uniform(0.02, 0.06, loans),
        months_left=rng.integers(24, 360, loans),
    )
    shocks, falls = np.linspace(0, 0.04, 9), np.linspace(0, 0.4, 9)
    losses = np.array([[book.expected_loss(shock, fall) for fall in falls] for shock in shocks]) / book.balance.sum()
    print("expected loss in basis points; rates rise downwards, and prices fall to the right")
    print(np.round(1e4 * losses).astype(int))
    return losses


if __name__ == "__main__":
    losses = main()
