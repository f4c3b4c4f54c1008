import sys

from arpal.cli import main

sys.exit(main())
