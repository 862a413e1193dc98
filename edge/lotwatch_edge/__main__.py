from lotwatch_edge.cli import main

main()
