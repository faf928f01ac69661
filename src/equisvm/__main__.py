from equisvm.cli import main

main(prog_name="equisvm")
