from dqreport.cli import main

main(prog_name="dqreport")
