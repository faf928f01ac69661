"""The settings of the method, each with its reason. docs/method/detector.md explains the stages.

They were chosen on splits of training images, with benchmarks/detection_validation.py. The arrays of a saved
model depend on `Hog`, `Patch`, `Stack` and the geometry of `Scan`, `Head` and `Sides`: a change
there needs a new format version.
"""

from typing import NamedTuple

CELL = 4
"""Pixels along a cell of any descriptor's map."""
CHUNK = 64
"""Patches that are described together: few enough to stay in the processor's cache."""
TILE = 1536
"""Long enough that margins add little work, and short enough that every thread can hold a tile."""


class Cost(NamedTuple):
    """The two-class objective of a stage."""

    C: float
    object_weight: float
    """How many times a piece of background an object counts, when there are thirty objects."""


class Jitter(NamedTuple):
    """Copies that are turned, scaled and shifted up to so much either way. The shift is in object sizes."""

    name: str
    """Names the random stream."""
    degrees: float
    scale: float
    shift: float
    total: int = 2400
    most_each: int = 96


class Objective:
    WORST_FRACTION = 0.5  # Of an object's copies: 0 is the supremum, and 1 is augmentation.
    TOLERANCE = 0.02  # A smaller duality gap changes no detection.
    BIAS = 3.0  # The constant feature. A large one leaves the intercept nearly unpenalised.
    WRONG, RIGHT = 0.4, 0.6  # An overlap between these is too near the usual bar of a half to teach anything.
    IGNORED_SHARE = 0.3  # A box that shares this much with an ignored one is not background.
    FOLDS = 4  # Each costs a refit, and fewer would train on too little.
    NEAR_COPY = 0.97  # The correlation above which two patches show one object twice, as video frames do.


class CopySettings:
    TRANSFORMED = True  # Off, with the tied weights, only to measure what the symmetry earns.
    MOST_OBJECTS = 800  # Of more, a sample has copies. The others still teach once a candidate finds them.
    FEWEST_EACH = 4  # So that the worse half is more than one copy.
    CUT_SHARE, LEAST_SHOWN = 0.2, 0.25  # Borders cut many real objects, and few of the labelled ones.
    PASTED_SHARE = 0.25  # A few objects show little of what may lie around one.
    CONTRASTS = (0.5, 1.3)  # A faint object is missed sooner than a strong one, so more are made faint.


class Crops:
    MEMORY = 750_000_000  # The bytes that the stages may need for the crops of one class.
    IMAGES_A_MEMORY, MOST_MEMORIES = 7.5, 4  # Many images hold more kinds of background, so they get more.
    BYTES_A_SQUARE = 55_000  # What the stages hold for each square of background as long as an object.
    SHARE_WITH_OBJECTS = 0.85  # The rest is kept for ground that lies far from any object.
    CONTEXT, LEAST_MARGIN = 1.25, 24.0  # Around a crop, in lengths and in pixels: all that a window sees.
    WIDEST_CONTEXT = 8.0  # In usual lengths. Its margins still hold an object of twelve.


class Labels:
    SHORTEST, THINNEST = 4.0, 2.0  # In pixels. A smaller box is a slip of the mouse.
    ODD_FACTOR, LONGEST_ASPECT = 12.0, 15.0  # So is one this many times the median size, or this thin.
    GROUP_FACTOR, GROUP = 3.0, 3  # One this large that holds so many others is drawn around a group.
    DOUBLED = 0.75  # The overlap from which two labels mark one object.
    BLANK = 2  # The range of the values in and around a box that shows nothing.
    SCALE_RANGE = (0.85, 1.18)  # New objects are a little smaller or larger than any labelled one.
    SIZE_ERROR = 1.06  # Even objects of one size are found at a little more or less.
    LONG = 1.4  # The aspect from which the long side of a box is surely the object's axis.


class LatentAngles:
    ASPECTS = (1.0, 1.25, 1.6, 2.0, 2.5, 3.2, 4.5, 7.0)  # From a cell to a ship.
    STARTS, ROUNDS = 8, 5  # The alternation has local optima, and settles quickly.
    SHARPNESS = 15.0  # Log-likelihood gained per unit of correlation with the other objects.
    BOX_NOISE = 0.13  # How far the log aspect of a drawn box strays from the one that the pose implies.
    LENGTHWISE = 0.14  # The excess of edges along the axis of a long object: cars have 0.2, and cells 0.09.
    AT_ONCE, ANCHORS = 400, 40  # More objects are aligned in batches, each beside some that are settled.


class Hog:
    BINS, SIGNED_BINS = 12, 16  # A quarter turn is a whole number of bins, so it permutes them exactly.
    NOISE = 1.5  # The gradient below which a cell is not amplified to full contrast.
    CLIP = 0.7  # One strong edge must not outweigh the rest of an object.
    MEAN, SIGNED_MEAN, CODE_MEAN = 0.2, 0.14, 0.6  # Taken off, so that a hidden cell is an average one.
    CONTRAST_WEIGHT, CODE_WEIGHT, HIDDEN = 0.2, 0.4, 0.5  # These bring the other channels to HOG's scale.
    BRIGHTNESS_CUT = 0.5  # Brightness varies more than hue in a class, so this share leaves the colour.
    WORDS = 64  # Their responses are most of the verifier's work.
    WORD_COPIES = Jitter("words", 6.0, 1.08, 0.06, total=200, most_each=8)  # k-means samples few patches.


class Patch:
    LENGTH, MARGIN = 32, 5  # Pixels along an object, and around it: a cell of its surroundings.
    NETWORK_ZOOM, NETWORK_MARGIN = 2, 12  # The network's last cells are 16 pixels wide, so it needs more.


class Scan:
    WINDOW, LENGTH = 9, 28  # Cells along the window, and pixels along its object: a cell to spare all round.
    SCALE_STEP = 1.26  # A template bears half of this either way.
    SLOTS = 8  # Each template sees its object within 23°.
    FLOOR, DENSITY = -2.0, 1.3  # The least score of a peak, and the peaks for each square of object length.
    SPARING = 0.45  # Enough where the templates suffice. A weak scan ranks its objects far lower.
    SPARING_FLOOR = -1.25  # There no object was found from a lower peak.
    POOLED_FLOOR = -1.0  # Beside the heatmap. What scores less is never found by the templates alone.
    POOLED_STEP = 1.5  # The step of its scales there, where a rougher fit will do.
    SURE, FOR_EACH_SURE = -0.2, 4  # Objects may fill an image, so each sure peak makes room for more.
    CROWDED = 8.0  # The most peaks for each square.
    BAND = 128  # The rows of cells that are described together. Each band describes a rim again.
    SAME = 0.6  # The overlap above which two windows hold one object. Cars side by side overlap by a third.
    SHARE = 0.1  # Of its score in the final margin: it alone sees the corners of the window.
    COST = Cost(C=0.05, object_weight=40.0)  # It must miss nothing, so objects weigh much.
    TOLERANCE = 0.1  # Each pass of the solver scans all the ground, and later stages decide.
    HELD_CELLS = 3_000_000  # The background is searched in each pass, so this much is kept described.
    MOST_CANDIDATES, MOST_ALONE = 60_000, 12_000  # In training, with and without later stages: for memory.


class Pose:
    ERRORS = (Jitter("coarse", 18.0, 1.25, 0.22), Jitter("fine", 8.0, 1.12, 0.1))  # What each step undoes.
    LONGEST_STEP = (0.4, 0.4, 0.35, 0.35, 0.5)  # Past its training a regression only guesses.
    BUMP_DEGREES, PEAK_DEGREES = 10.0, 12.0  # Neighbouring angles share examples, and vote together.
    PENALTY, PENALTY_IN_CROPS = 4.0, 10.0  # In a tight crop the border gives the pose away to a close fit.
    HIDDEN_IN_CROPS = 0.3  # The share of hidden cells that marks such crops.


class Screen:
    COST = Cost(C=0.02, object_weight=20.0)
    WORTH_REFINING, WORTH_VERIFYING = -0.9, -0.8  # Hardly an object scores below these.
    DOUBT = 0.4  # On new background it passes about what lies this far below its bar on the training's.
    SHOWN = (5000, 6, 12_000)  # The background for the verifier: so much, more for each object, and at most.


class VerifierSettings:
    ERRORS = Jitter("verified", 6.0, 1.08, 0.06, total=1600, most_each=64)  # What the pose leaves.
    MISSES = Jitter("missed", 90.0, 1.7, 0.9, total=1600, most_each=256)  # Parts of objects are background.
    LINEAR, KERNEL, SECOND = Cost(0.01, 6.0), Cost(3.0, 20.0), Cost(0.05, 6.0)
    WORTH_KERNEL, WORTH_SECOND = -1.0, -0.9  # Below these, a further opinion rescues nothing.
    NEAR = -1.4  # Background below this margin cannot come to matter to the kernel.
    LANDMARKS = (650, 2, 2000)  # So many, more for each object, and at most: each costs time in detection.
    RIDGE = 1e-2  # Copies of one object are nearly the same landmark.
    SECOND_SAMPLES = (500, 3, 3000)  # As for the landmarks. A second descriptor is slow.
    SECOND_ENERGY = 50.0  # The mean squared norm that its rows are scaled to, which is about HOG's.


class Context:
    WITNESSES = 1000  # The best candidates speak for the image, which keeps the work linear.
    PULL = 0.3  # A margin moves up to this share of the way to those of its likes.
    SHARPNESS, OWN_LIKENESS = 15.0, 0.46  # It moves half as far if they are as like it as this cosine.
    SIZE_WEIGHT, SIZE_SPREAD = 0.35, 0.2  # The objects of one image differ in size by about a fifth.
    USUAL_AGREEMENT, USUAL_COUNT = 0.7, 0.5  # The prior, so that one sure detection moves little.


class Suppression:
    OVERLAP, INSIDE = 0.35, 0.75  # Neighbours overlap by less. A part of an object lies inside it.
    VOTING_OVERLAP, VOTING_DEGREES = 0.3, 30.0  # Past these, a candidate saw something else.
    VOTING_SHARPNESS = 2.0  # A vote weighs e times less for each half of a margin that it lacks.
    AT_LIMIT, PAST_LIMIT = 0.5, 2.0  # The margin lost at the ends of the sizes, and per log size past them.
    LONGEST_RAMP = 0.45  # In a wide range, log sizes lose nothing until they are this near to an end.
    LEAST_SHOWN = 0.15  # Nobody labels less of an object than this.
    AT_SEAMS, BETWEEN_FINDERS = 0.3, 0.6  # More is one object seen twice. Less may be one on another.


class CalibrationSettings:
    THRESHOLD, SLOPE = 0.0, 6.0  # The prior, which matters only while the held-out objects are few.
    THRESHOLD_SPREAD, LOG_SLOPE_SPREAD = 0.15, 0.3
    SMOOTHING = 0.06  # New objects' margins scatter about the held-out ones by a few times this.
    NEW_LOSS = 0.3  # New images lose about this share of what held-out objects lose, on top of it.
    STIFFNESS = (4.0, 0.3)  # So many miscounted objects, and this share of all, move it by a whole margin.


class Verdict:
    FEWEST_TO_ESTIMATE, FEWEST_TO_DOUBT = 10, 3  # With fewer than ten, each is over a tenth of the recall.
    GOOD, GOOD_FOR_POINTS = 0.75, 0.95  # The F1 from which templates suffice. A centre is easier than a box.
    KERNEL_MENDS = 1 / 3  # The largest share of the linear verifier's errors that is hoped of the kernel.
    WIDEST_SIZES = 2.5  # Past this the templates' estimate is hopeful, since their scan is not held out.
    USABLE = 0.5  # Below this F1, most detections are wrong or most objects missed.
    FILLED = 0.8  # The share of the images under one or two boxes that leaves no background.


class Stack:
    DEPTH = 60  # The principal components that are kept. With three bands, a cell fills whole vectors.
    GREY, SPREAD, LEAST_SPREAD = 114.0, 50.0, 0.05  # The network sees any images as it saw photographs.
    PIXELS_TO_CALIBRATE = 150_000  # Of the network's 8-bit ranges.
    BAND_WEIGHT, HIDDEN = 2.5, 2.0  # These few channels must not be lost among the components.


class ViewSettings:
    COUNT, CELLS = 280, 40  # Each costs a pass of the network, and more add little.
    RENEWED = 0.3  # The share of them that is drawn anew when training goes on after a change.
    ANYWHERE, AT_DECOYS, DECOYS = 0.25, 0.1, 60  # Shares of the views, and the templates' worst mistakes.
    SCALING, POINT_SCALING = 1.5, 1.45  # A level finds objects this much larger or smaller than its own.
    AT_LEVELS, TURNED = 0.2, 0.5  # The shares that take a level's scale, and a turn by any angle.


class Light:
    GAMMA, CONTRAST, GAIN, TINT = 1.28, 1.4, 1.8, 1.09  # As between the tiles of a mosaic, or two plates.


class QuickLearning:
    """Between two clicks on the page."""

    LEAST_OBJECTS = 3
    RESIZED = 1.3  # Once the usual size has moved this far, a finder starts anew.
    FIRST_VIEWS, FIRST_STEPS = 24, 130  # The least that gives proposals worth answering.
    VIEWS, MOST_VIEWS, STEPS = 5, 12, 50  # After a change: a fifth of a second. The heads share the steps.
    ROUNDS = 8  # Of those, while no area is done and so nothing can be trained to the end.
    FRESH = 0.3  # The share of the steps that goes to the latest change.
    LIKE_AN_OBJECT, LEAST_GROUND = 0.15, 0.5  # Of the marks' own likeness; and of all unlabelled ground.
    PRESUMED = 0.05  # The weight of that ground, which may well hold objects.
    USUAL_HEAT, FIRST_HEAT, SLOPE = 0.38, 0.2, 4.5  # What scores a half; less before any area is done.


class HeadSettings:
    MAPS, UNITS, RINGS = 16, 64, (1.2, 2, 4)  # The widest ring, in cells, lies at an object's edge.
    STEPS, BATCH = 360, 256  # Longer training only learns the few objects by heart.
    RATE, WARM_UP, MOMENTUM, NEWTON_STEPS = 0.05, 10, 0.9, 3  # Muon's. A rough orthogonalisation is enough.
    DROPOUT, POINT_DROPOUT = 0.15, 0.35  # Less, and it learns them by heart. More, and boxes blur.
    DECAY, HUBER = 0.1, 0.1  # The weights' decay, and the error of a box from which the loss is linear.
    NEAR_OBJECTS = 0.4  # The share of the cells that is drawn in proportion to their heat.
    STEPS_A_TRY, AT_ERRORS = 10, 0.33  # After a third of the steps, trial batches show where more should go.


class Centres:
    SIZE = 27.0  # Pixels along an object at its level. Fewer merge neighbours, and more cost their square.
    LEVEL_STEP, INSET, WIDEST_ZOOM = 1.6, 1.3, 2.7  # Two levels see most objects, and both vote.
    BUMP, NARROWEST_BUMP, LEVEL_FADE = 0.2, 3.0, 0.18  # The target's spread: in sizes, pixels, log sizes.
    BLOCK, MARGIN = 1024, 20  # What the network sees at once, and the context around it.
    WARM, LEAST_HEAT, BLUR = 0.04, 0.04, 0.55  # No object is colder. The blur keeps one peak an object.
    FAINT = 0.12  # A colder peak is far below any threshold, so a rougher box will do.
    OVERLAP, POINT_OVERLAP, INSIDE = 0.45, 0.65, 0.85  # Living things touch, and points have made-up boxes.
    SECOND_SHARE = 0.33  # An object that two levels find is surer than one that either finds alone.
    USUAL_HEAT, MARGIN_A_HEAT = 0.35, 2.0  # These bring the heat to the scale of the templates' margins.
    WORTH_REFINING = -0.5  # Below this margin a better box rescues nothing.


class SideSettings:
    CELLS, LENGTH = 10, 26  # Cells along the patch, and pixels along the box in it.
    COPIES, MOST_EACH = 4000, 128  # More copies of one object teach nothing new.
    ERROR, PENALTY = 0.12, 4.0  # The heads misplace a side by about an eighth of the box.
    TONE_WEIGHT = 0.4  # It brings the tones to HOG's scale.
    STEPS = 3  # Further ones drift off objects with no sharp edge.
    SHARE, SHARE_PRIOR = 0.65, 0.05  # Of the way that is taken, until held-out objects settle it.
    LEAST_SHARE = 0.2  # A shorter step mends next to nothing, and is left out.
    VARIED = 1.6  # Where sizes or aspects span less than this, the usual one is as good a guess.
    LEAST_SCORE = 0.03  # Below this a better box or outline rescues nothing.


class Classes:
    LIKE_SIZE = 1.6  # Classes whose usual sizes are within this factor are found together.
    PATCH, REACH = 48, 0.8  # Pixels along an object's patch, and sizes from its middle to its edge.
    RINGS, SPOKES = 12, 32  # Of its polar grid. Neighbouring points are then about a pixel or two apart.
    COPIES, FEWEST_COPIES, MOST_EACH = 3000, 4, 12  # In all, and of each object.
    MOST_OBJECTS = 400  # Of a class. More would teach little, and cost their square.
    SHIFT, SCALING, POINT_SCALING = 0.05, 1.1, 1.02  # What the finder leaves. A point's square has no error.
    LIGHT = 0.5  # The strength of the changes of light, beside those of the heatmap's views.
    C, GAMMA, LANDMARKS = 30.0, 0.5, 1000  # Gamma is over the mean squared norm of a row.
    TOLERANCE = 0.1  # The solver's. A smaller gap changes hardly any object's class.
    BALANCE = 0.5  # An object weighs its class's count to the power of minus this. At 1, rare classes swell.
    GOOD = 0.97  # The held-out share right from which the rings suffice, without the network.
    FEWEST = 10  # With fewer labels, a class is seldom told from its neighbours.


class Outline:
    RAYS, PLACES, UNITS = 32, 20, 64  # With 32 vertices, a polygon has 99.4% of its circle's area.
    NEIGHBOURS = (-2, -1, 0, 1, 2)  # The rays that each one sees.
    REACHES, ERRORS, ROUNDS = ((0.2, 1.9), (0.62, 1.38)), (0.16, 0.07), (0, 0, 1)  # Wide twice, then narrow.
    PROBES = (0.2, 0.4, 0.6, 1.3, 1.5, 1.7)  # Where the colours within and around an object are taken.
    SPACING = 0.07  # Of the radius: the detail that the image is smoothed to.
    COPIES, RAYS_USED, VERTICES = 2000, 0.5, 96  # Neighbouring rays teach much the same.
    RATES, EPOCHS, PENALTY = (6e-3, 1e-3), 2, 3e-3  # Longer training learns one labeller's slips.
    PULL, LEAST_DOUBT = 0.35, 0.5  # Of its neighbours on a ray's end; and in places squared.
    LEAST_LEFT = 0.15  # An outline that loses more to its neighbours was one of them seen again.


class Trial:
    PIXELS, PLOT = 7e6, 512  # The network's pixels for the held-out search, and along one sampled plot.
    WITH_OBJECTS = 0.7  # The least share of them for plots that hold labels.
    ON_OBJECT = 0.02  # From this heat a cell teaches, even where the background is not known.


class Choice:
    """Among the heatmap's levels and the routes, by held-out AP."""

    FEWEST, ZOOM_STEP = 30, 1.2  # The labels that it takes. The heads have learned sizes this far off.
    PRICE = 0.02  # The AP that must be gained for e times the work.
    DOUBT = 0.5  # And this over the root of the number of labels: the standard error of a share.


class PoolSettings:
    SAME, LEAST_MARGIN = 0.4, -1.2  # The overlap of two routes' boxes of one object; what is worth pooling.
    SHARES, SHARPNESS = (0.1, 0.2, 0.3, 0.45, 0.7), 6.0  # Those tried for the templates, and how AP votes.
    POSE_PULL = 0.2  # The templates' angles are the better ones, unless they hardly see the object.


class PointSize:
    MOST_POINTS, MOST_IMAGES = 30, 12  # In each image, and of them: enough for a mean.
    RING = 1.7  # The outer radius of the ring over that of its disc.
    UNSIGNED, SHARPNESS = 0.5, 12  # The weight of contrast of either sign, and how much the peak leads.
    LENGTH_A_RADIUS, LEAST = 3.0, 9.0  # The contrast peaks inside an object's edge.
    RADII_A_GAP, LENGTH_A_GAP = 0.6, 1.35  # Neighbours overlap little, so their distance bounds the size.


class Unlabelled:
    WIDEST_GAP = 3.0  # In lengths. The usual gap between labels is the unit of the next three.
    REACH, LINK, FAR = 0.6, 3.0, 3.0  # The ground that a label vouches for: around it, and to its neighbours.
    NEIGHBOURS = 4
    PERCENTILE = 30  # Of the labelled objects' margins. An unlabelled one must reach it to be evidence.
    FEWEST, SHARE = 3, 0.2  # Fewer of those, or a smaller share of the labels, may be look-alikes.
    LIKELY_PERCENTILE, LIKELY_BELOW = 10, 0.2  # Beside the labels, less is enough to be left out.
    BLOCK = 10.0  # In lengths. Ground this near to an unlabelled object may hold more that were missed.


class Forgotten:
    MOST_SHOWN = 24  # What a user will look through.
    PERCENTILES, LEAST_MARGIN = (35, 70), -0.3  # A suspect scores as the middling labelled objects do.
    PASSES, HEATMAP_PASSES = 3, 2  # With partial labels, each pass frees the next of more unlabelled objects.
    EXCUSED_PERCENTILE, EXCUSED_BELOW, ALWAYS_EXCUSED = 25, 0.3, -0.2  # Doubt is enough to be left out.
    MOST_EXCUSED_EACH = 20  # For each label, so that some hard background always stays.


class Depths:
    LEAST_OVERLAP = 0.25  # Of an object's boxes at neighbouring depths. A sphere narrows fast at its cap.
    WIDEST_STEP = 2.0  # In lengths. Sections that lie farther apart show other objects.
    MARGIN, SMOOTHING = 0.15, 0.03  # For sharpness, as shares of a box's side.
    VALLEY = 0.3  # Of the lesser peak of sharpness. Deeper than this, two objects lie above each other.
    LEAST_SHARE_OF_SCORE = 0.5  # A far weaker detection may have a poor box, however sharp its plane.


class Zooms:
    """Sureness is in log-odds. `benchmarks/zooms.py --validation` chose these."""

    WIDEST, STEP = 3.0, 2 ** (2 / 3)  # The range either way, and the coarse step.
    SAME = 0.08  # Zooms whose logs differ less are tried once.
    NEAR, NEAR_FOR_CLICKS = 1.22, 1.38  # Within this factor of its size, a model finds objects about as well.
    CLICKS_LEAN = 0.7  # The power of the zoom that weighs the sureness of a model that knows no sizes.
    LEAST_SCORE, MOST_LOG_ODDS = 0.2, 12.0  # Of the candidates that are evidence.
    SURE, TYPICAL = 4.0, 1.06  # Nothing is tried if the model is so sure of objects so near their usual size.
    AS_SURE = 0.93  # Nor if it has this share of its held-out sureness, and the objects are as usual:
    AS_LARGE, AS_SPACED = (1.12, 1.45), 1.25  # in size as far as the labels spread, or else in spacing.
    SIZES_TELL = 3.0  # From this sureness, the sizes say which way to try.
    LOST = 1.0  # Below this sureness, every coarse zoom is tried.
    LEAST_GAIN, SPREAD = 0.05, 2.0  # A share of the sureness, and the standard deviation of one object's.
    FEWEST_OBJECTS, REFINEMENTS = 3, 2
    TILE = 8.5  # In lengths. Small, so that a trial costs little even beside one image.
    FEWEST_TILES, MOST_TILES, ENOUGH_CANDIDATES = 3, 10, 100
    MOST_BATCHES, MOST_OTHER_SCALES = 4, 2
    ONE_IMAGES_NOISE = 1.0  # The sureness of one image differs so much by chance.
    OUTLIER = 0.4  # An image that lacks this share of the usual sureness may be at another scale.
    OUTLIER_SHARE = 0.05  # Of a batch's tiles, for the trial of such images.
    OUTLIER_MUST_REACH = (2.0, 3.0)  # Look-alikes in an empty image reach less, and even hard objects more.
    PROMISING = 0.7  # The share of that sureness from which a coarse trial is refined.
