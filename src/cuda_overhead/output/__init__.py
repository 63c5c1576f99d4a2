"""Documents as a table, Markdown, CSV, JSON or HTML. Nothing here measures or reads results."""

from cuda_overhead.output.document import *
from cuda_overhead.output.formats import *
from cuda_overhead.output.progress import *
from cuda_overhead.output.views import *
