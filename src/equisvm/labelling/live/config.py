"""The settings of the live loop, each with its reason. Lengths are in objects."""


class Places:
    SIDE = 16  # What a screen shows with objects large enough to judge.
    MOST_PIXELS = 3072  # Along a place, however large the objects are.
    WIDEST = 40  # More than this cannot be checked at a glance, and takes seconds to search.
    MARGIN = 1.25  # An object on a seam is whole in the place that holds its centre.
    KEPT = 24  # So many keep their features, which is some 400 MB.
    CANDIDATES, SCOUTED = 12, 6  # The next place is the best of so many, of which so many are new each time.
    SECONDS = 0.8  # Then the page is given what there is, and asks again.


class Stopping:
    OBJECTS = 60  # The fewest from which the share of errors is worth stating.
    PLACES = 6  # Images differ so much that fewer show no trend.
    GOOD = 0.95  # Above this F1, the user's own slips are as many as the model's.
    GAIN = 0.02  # Less than this between two stretches of work is within their noise.
    RARE = 10  # A class with fewer marks is seldom told from the others.


LEAST_SCORE = 0.1
"""Of a proposal."""
PAUSE = 1.5
"""The seconds without a change after which training is taken to its end."""
