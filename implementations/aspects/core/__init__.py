"""The eight problems as sequential Python, which runs as it is in the interpreter."""

from .backproject import Backproject
from .calibrate import Calibrate
from .coherence import Coherence
from .compress import Compress
from .despeckle import Despeckle
from .detect import Detect
from .echo import Echo
from .multilook import Multilook

PROGRAMS = [Calibrate, Multilook, Coherence, Despeckle, Detect, Compress, Echo, Backproject]
