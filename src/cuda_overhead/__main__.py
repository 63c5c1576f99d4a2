import sys

from cuda_overhead.cli import main

sys.exit(main())
