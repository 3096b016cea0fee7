from pytest_humanbench.cli import main

raise SystemExit(main())
