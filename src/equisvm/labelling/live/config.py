"""The settings of the live model, each with its reason. Lengths are in objects."""

LEAST_OBJECTS = 3


class Places:
    SIDE = 16  # What a screen shows with objects large enough to judge.
    WIDEST = 40  # More than this cannot be checked at a glance, and takes seconds to search.
    MARGIN = 2  # An object on a seam is whole in the place that holds its centre.
    KEPT_BYTES = 400e6  # Of their features.
    CANDIDATES, SCOUTED = 12, 6  # The next place is the best of so many, of which so many are new each time.
    SECONDS = 0.8  # Then the page is given what there is, and asks again.


class Learning:
    LEVELS = (0.8, 1.28, 2.05)  # Of boxes, in their usual size. Points have one.
    RESIZED = 1.3  # Once the usual size has moved this far, the model starts anew.
    VIEWS = 240  # As many as `train` takes, about.
    FIRST_VIEWS, FIRST_STEPS = 20, 250  # The least that gives proposals worth answering.
    QUICK_VIEWS, QUICK_STEPS = 5, 80  # Half a second.
    VIEWS_A_CHANGE, MOST_OWED = 4, 80  # What is added behind.
    FRESH = 0.3  # The share of a quick fit that goes to the latest change.
    LIKE_AN_OBJECT, LEAST_GROUND = 0.15, 0.5  # Of the marks' own likeness; and of all unlabelled ground.

    PRESUMED = 0.05  # The weight of that ground, which may well hold objects.


class Scores:
    USUAL_HEAT, SLOPE, LEAST = 0.38, 9.0, 0.1  # The heat that scores a half, until held-out places move it.
    FIRST_HEAT = 0.2  # Before any area is done, the model knows its few marks better than their like.
    PRIOR, RECENT = 15, 60  # In objects: the weight of the usual heat, and how far back the estimate looks.
