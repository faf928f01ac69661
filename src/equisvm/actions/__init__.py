"""Actions: how a group's elements move points, images, volumes, boxes, signals, tables and graphs."""

from equisvm.actions.base import Action
from equisvm.actions.functions import Functions
from equisvm.actions.graphs import Edges, Vertices
from equisvm.actions.images import Images
from equisvm.actions.intensities import Intensities
from equisvm.actions.orbits import orbit, stabiliser
from equisvm.actions.points import Points
from equisvm.actions.rectangles import Boxes, OrientedBoxes, Poses
from equisvm.actions.signals import Signals
from equisvm.actions.tables import Columns, Values
from equisvm.actions.together import Together
from equisvm.actions.trivial import Trivial
from equisvm.actions.volumes import Volumes

__all__ = [
    "Action",
    "Boxes",
    "Columns",
    "Edges",
    "Functions",
    "Images",
    "Intensities",
    "OrientedBoxes",
    "Points",
    "Poses",
    "Signals",
    "Together",
    "Trivial",
    "Values",
    "Vertices",
    "Volumes",
    "orbit",
    "stabiliser",
]
