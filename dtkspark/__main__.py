from dtkspark.cli import main

main()
