"""The settings of an audit, with their reasons. They were chosen on invented surveys and training images."""

PLOTS = 30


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


class Interval:
    LEVEL = 0.95
    PRIORS = (0.7, 0.2, 0.3, 0.1, 0.1)  # How large the slope on each predictor may be, in their order.
    UNSEEN = 1.0  # So many plots that are wrong by one are added: a sample may show no error, and miss some.
    SKEW = 1.45  # Hall's correction, (2 z² + 1) / 6: a few large errors make the far side longer.
    FEWEST_PLOTS = 8  # With fewer, their variance is itself a guess.
    UNFAIR = 0.02  # The chance below which the plots that are done differ too much from the others.
