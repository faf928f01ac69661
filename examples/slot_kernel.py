"""The linear kernel against the slot kernel, on objects that stand at any angle."""

import argparse

import matplotlib.pyplot as plt
from crops import drawn_cars, labelled_objects
from sklearn.metrics import PrecisionRecallDisplay

from equisvm import HOG, EquivariantSVC, plot_selected
from equisvm import transforms as T

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", help="labelled images; without them the objects are drawn")
parser.add_argument("-o", "--out", default="slot-kernel.png", help="the picture to write")
options = parser.parse_args()

try:
    train, test = labelled_objects(options.folder) if options.folder else drawn_cars()
except ValueError as error:
    parser.error(str(error))

figure, (curves, sheet) = plt.subplots(1, 2, figsize=(10, 4.4), layout="constrained")
model = EquivariantSVC(
    T.rotations(steps=24), HOG(cell=4), C=10, class_weight="balanced", tol=0.05, random_state=0
)
for kernel in ("linear", "slot"):
    model.set_params(kernel=kernel).fit(*train)
    curve = PrecisionRecallDisplay.from_estimator(model, *test, name=kernel, ax=curves)
    print(f"{kernel}: AP {curve.average_precision:.3f}, {len(model.selected_)} selected copies")
curves.set(title="Objects against background", xlabel="recall", ylabel="precision")
plot_selected(model, train[0], ax=sheet, max_examples=7)
figure.savefig(options.out)
