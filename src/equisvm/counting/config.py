"""The settings of an audit, with their reasons. They were chosen on invented surveys and the benchmarks."""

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
    RARE = 0.25  # The further say of a rare class, which goes to the plots where it was detected.


class Look:
    """Places that look unlike the empty ground."""

    FAR = 5  # How unlike, in the ground's own deviations.
    STANDING_OUT = 0.3  # They are used if this share of the detections look as odd,
    PLAIN = 0.02  # or if less than this share of the ground does.
    EFFORT = 0.3  # Their say in the chances, beside the detections' 1.
    FEW = 20  # Fewer than so many have less.
    UNKNOWN = 16  # The side of a place in pixels, where no detection has a size.
    MOST_CELLS = 4_000_000  # A larger survey has larger places, which bounds the memory.


class Interval:
    LEVEL = 0.95
    # How large the slope on each predictor may be, in their order.
    PRIORS = (0.7, 0.2, 0.3, 0.1, 0.1, 0.2, 0.1, 0.3)
    SKEW = 1.45  # Hall's correction, (2 z² + 1) / 6: a few large errors make the far side longer.
    FEWEST_PLOTS = 8  # With fewer, their variance is itself a guess.
    GROWTH = 0.45  # The worst plot that was not drawn may miss this much more than the others predict.
    MOST_TIMES = 2  # The variance of a share grows towards a half, but by no more than this.
    UNFAIR = 0.02  # The chance below which the plots that are done differ too much from the others.


class UnequalErrors:
    """When the detector is said to err differently in two groups."""

    NEGLIGIBLE = 0.05  # Of the count. Even a sure difference that is smaller misleads nobody.
    FEWEST_MISSED = 3  # Where it found nothing in one group, the plots there must hold so many.


class Slip:
    """When a count is pointed out as a likely slip of the hand. A doubled digit adds at least 10."""

    LEAST, RATIO = 10, 3
    USUAL, TIMES_USUAL = 0.8, 4  # The quantile of the plots' errors that is usual, and how far beyond it.
