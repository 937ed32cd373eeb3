"""`python -m lobekit`."""

from lobekit.cli import main

raise SystemExit(main())
