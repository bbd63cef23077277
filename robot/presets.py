"""The bodies that the simulator offers by name: the paper's, and those that the drivers drive."""

from .arduino.settings import REFERENCE
from .body import COLUMBUS, Body
from .pioneer.models import MODELS, PioneerSettings

_PIONEERS = {
    "pioneer": "p3dx-sh",
    "pioneer-at": "p3at-sh",
    "peoplebot": "peoplebot-sh",
    "amigobot": "amigo-sh",
}

BODIES: dict[str, Body] = {
    "columbus": COLUMBUS,
    **{name: PioneerSettings().body_of(MODELS[model]) for name, model in _PIONEERS.items()},
    "arduino": REFERENCE.body(),
}
