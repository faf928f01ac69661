"""Groups: the algebra of transformations, apart from what they move."""

from equisvm.groups.base import Group
from equisvm.groups.cyclic import Cyclic
from equisvm.groups.dihedral import Dihedral
from equisvm.groups.general_linear import GL
from equisvm.groups.generated_by_matrices import from_matrices
from equisvm.groups.generated_by_permutations import from_permutations
from equisvm.groups.integers import Integers
from equisvm.groups.lighting import Lighting
from equisvm.groups.product import Product
from equisvm.groups.similarities import Similarities
from equisvm.groups.so2 import SO2
from equisvm.groups.so3 import SO3
from equisvm.groups.symmetric import Symmetric
from equisvm.groups.table import from_table
from equisvm.groups.translations import Translations

__all__ = [
    "GL",
    "SO2",
    "SO3",
    "Cyclic",
    "Dihedral",
    "Group",
    "Integers",
    "Lighting",
    "Product",
    "Similarities",
    "Symmetric",
    "Translations",
    "from_matrices",
    "from_permutations",
    "from_table",
]
