"""The settings of an audit, with their reasons. They were chosen on invented surveys and training images."""

PLOTS = 30
PLOTS_A_GROUP = 10  # The default grows by so many with each further group.


class Size:
    SHARE = 0.24  # Of all objects, in 30 plots. More would be counting by hand.
    OBJECTS, LENGTHS = 16, 20  # What can be checked at a glance: so many objects, in so many lengths a side.
    # In pixels: where no detection has a size, at most, and at least.
    UNKNOWN, ON_A_SCREEN, LEAST = 256, 1024, 16


class Doubt:
    """The parts of the guess at a plot's squared error, beside the scores' own s (1 − s)."""

    SURE, MISSED = 0.05, 0.15  # Even a sure detection may be wrong, and any ground may hide a usual count.
    GROUND, BLANK = 0.1, 0.1  # So that no plot is beyond reach, least of all where nothing was found nearby.
    ALIKE = 0.5  # The doubtful detections of one plot tend to err the same way.
    JITTER = 0.07  # How far, in its lengths, a detection's centre lies from where a person sees it.
    CROWDED = 0.2  # Where detections crowd far beyond chance, the error may be a good part of the count.


class Look:
    """Places that look unlike the empty ground."""

    FAR = 5  # How unlike, in the ground's own deviations.
    EFFORT, FEW = (
        0.35,
        20,
    )  # Their say in the chances, beside the detections' 1. Fewer than so many have less.
    UNKNOWN = 16  # The side of a place in pixels, where no detection has a size.
    MOST_CELLS = 4_000_000  # A larger survey has larger places, which bounds the memory.


class Interval:
    LEVEL = 0.95
    PRIORS = (
        0.7,
        0.2,
        0.3,
        0.1,
        0.1,
        0.2,
        0.1,
        0.3,
    )  # How large the slope on each predictor may be, in their order.
    SKEW = 1.45  # Hall's correction, (2 z² + 1) / 6: a few large errors make the far side longer.
    FEWEST_PLOTS = 8  # With fewer, their variance is itself a guess.
    NEGLIGIBLE = 0.05  # The detector's errors in two groups are called alike within this part of the count,
    FEWEST_MISSED = 3  # and unlike if it found nothing in one where the plots held so many.
    GROWTH = 0.35  # By this part of its expected misses may the worst plot that was not drawn be worse.
    UNFAIR = 0.02  # The chance below which the plots that are done differ too much from the others.


class Slip:
    """When a count is pointed out as a likely slip of the hand. A doubled digit adds at least 10."""

    LEAST, RATIO = 10, 3
    USUAL, TIMES_USUAL = 0.8, 4  # The quantile of the plots' errors that is usual, and how far beyond it.
