from evalscope_niah.cli.main import main

raise SystemExit(main())
