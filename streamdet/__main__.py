from streamdet.cli import main

main()
